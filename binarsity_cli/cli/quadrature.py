"""`binarsity quadrature`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from binarsity_cli.api.reading import read_options
from binarsity_cli.base.errors import InputError
from binarsity_cli.base.refusals import refuse_given
from binarsity_cli.cli.options import FolderOutputOption
from binarsity_cli.cli.quadrature_options import Request, RequestOptions, Setting, SettingOptions
from binarsity_cli.cli.reading import ReadingOptions
from binarsity_cli.cli.run import Run, RunOptions
from binarsity_cli.output.files import optional_folder

if TYPE_CHECKING:
    from binarsity_cli.kernel_quadrature.tasks import Destination, Opening


def quadrature(
    request: RequestOptions,
    setting: SettingOptions,
    reading: ReadingOptions,
    run: RunOptions,
    output: FolderOutputOption = None,
) -> None:
    """Choose where to run a costly simulation, then get its mean with an error.

    Give each input a --range, ask for -k nodes, add your values, and come back with --nodes and --values.
    """
    if request.ranges:
        shape = {"--" + name.replace("_", "-"): value for name, value in vars(setting).items()}
        refuse_given(shape, "and --range do not go together")
    elif setting.space is None:
        raise InputError("no inputs were described.", "Pass --range NAME=LOW:HIGH for each, or --space NAME.")
    if output is None and request.add and request.at:
        raise InputError("--add and --at each write a table.", "Pass -o DIR to get both.")
    from binarsity_cli.kernel_quadrature.tasks import Destination

    def opened(sources: list[str]) -> "Opening | None":
        if not sources:
            return None
        from binarsity_cli.tables.stacked import open_stacked

        return open_stacked(sources, read_options(**reading), run.note, run.warn)

    node_files, point_files = request.nodes or [], [] if request.at is None else [request.at]
    inputs = [*node_files, *point_files]
    several: Any = run.options["nodes"]
    options = {**run.options, "nodes": several[0] if len(node_files) == 1 else several or None}
    with optional_folder(output, inputs) as folder:
        to = Destination(folder, options, run.show_summary, run.note, run.warn)
        nodes, at = opened(node_files), opened(point_files)
        integrals = (
            _on_box(request, nodes, at, run, to)
            if request.ranges
            else _in_space(setting, request, nodes, at, run, to)
        )
    if output or not (request.at or request.add):
        for integral in integrals:
            print(repr(integral))


def _on_box(
    request: Request, nodes: "Opening | None", at: "Opening | None", run: Run, to: "Destination"
) -> list[float]:
    from binarsity_cli.kernel_quadrature.box.inputs import parse_box
    from binarsity_cli.kernel_quadrature.box.placement import box_trials
    from binarsity_cli.kernel_quadrature.box.tasks import Job, report_box_trials, use_runs
    from binarsity_cli.parallel.blas import one_blas_thread

    box = parse_box(request.ranges or ())
    with one_blas_thread():
        if nodes is not None:
            job = Job(box, request.methods[0], request.values or (), request.add, request.seed)
            return use_runs(job, nodes, at, to, run.progress)
        with run.progress() as advance:
            trials = box_trials(
                box, request.methods, request.sizes, request.draw_count, request.seed, advance
            )
    report_box_trials(box, trials, to)
    return []


def _in_space(
    setting: Setting,
    request: Request,
    nodes: "Opening | None",
    at: "Opening | None",
    run: Run,
    to: "Destination",
) -> list[float]:
    from binarsity_cli.kernel_quadrature.convergence import run_trials
    from binarsity_cli.kernel_quadrature.tasks import report_trials, use_nodes

    values = request.values[0] if request.values else None
    to = replace(to, options={**to.options, "values": values})
    if nodes is not None:
        integral = use_nodes(nodes, setting.weight_function, values, at, bool(request.method), to)
        return [] if integral is None else [integral]
    g = setting.weight_function()
    with run.progress() as advance:
        trials = run_trials(g, request.methods, request.sizes, request.draw_count, request.seed, advance)
    report_trials(g, trials, to)
    return []
