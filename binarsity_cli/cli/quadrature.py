"""`binarsity quadrature`."""

from binarsity_cli.cli.options import FolderOutputOption
from binarsity_cli.cli.quadrature_options import RequestOptions, SettingOptions
from binarsity_cli.cli.reading import ReadingOptions
from binarsity_cli.cli.run import RunOptions
from binarsity_cli.output.files import optional_folder


def quadrature(
    setting: SettingOptions,
    request: RequestOptions,
    reading: ReadingOptions,
    run: RunOptions,
    output: FolderOutputOption = None,
) -> None:
    """Choose where to evaluate a costly function, then integrate it with a worst-case error.

    Ask for -k nodes, add a column of your values to the rule, and come back with --nodes and --values.
    """
    from binarsity_cli.quadrature.convergence import run_trials
    from binarsity_cli.quadrature.tasks import Destination, report_trials, use_nodes

    inputs = [source for source in (request.nodes, request.at) if source is not None]
    with optional_folder(output, inputs) as folder:
        to = Destination(folder, run.options, run.say, run.note, run.warn)
        if request.nodes is None:
            g = setting.weight_function()
            with run.progress() as advance:
                trials = run_trials(
                    g, request.methods, request.sizes, request.draw_count, request.seed, advance
                )
            return report_trials(g, trials, to)
        from binarsity_cli.tables.table import open_table

        nodes = open_table(request.nodes, reading, run.note, run.warn)
        points = None if request.at is None else open_table(request.at, reading, run.note, run.warn)
        integral = use_nodes(nodes, setting.weight_function, request.values, points, bool(request.method), to)
    if integral is not None and (output or request.at is None):
        print(repr(integral))
