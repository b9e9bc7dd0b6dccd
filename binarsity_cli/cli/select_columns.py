"""`binarsity select-columns`."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from binarsity_cli.base.errors import InputError
from binarsity_cli.cli.options import (
    CenterOption,
    ExcludeOption,
    FolderOutputOption,
    ImputeOption,
    SchedulerOption,
    SeedOption,
    StandardizeOption,
    VariableOption,
)
from binarsity_cli.cli.reading import ReadingOptions
from binarsity_cli.cli.run import RunOptions
from binarsity_cli.parallel.cluster import connect
from binarsity_cli.subset.options import SelectionOptions

_METHODS = (
    "dpp-swap, dpp, volume, leverage, length-squared, uniform, top-leverage, pivoted-qr, double-phase, "
    "derandomized or greedy. Of several, the best subset wins."
)


def _tuning(metavar: str, help: str, default: str | bool = False) -> Any:
    return typer.Option(metavar=metavar, help=help, show_default=default, rich_help_panel="Tuning a method")


def select_columns(
    data: Annotated[
        str,
        typer.Argument(
            metavar="DATA", help="A table, a .npy, .npz, .mtx or .mat matrix, or - for standard input."
        ),
    ],
    k: Annotated[int, typer.Option("-k", metavar="K", help="Columns to choose.")],
    reading: ReadingOptions,
    run: RunOptions,
    output: FolderOutputOption = None,
    method: Annotated[
        list[str] | None, typer.Option(metavar="M,M", help=_METHODS, show_default="dpp-swap")
    ] = None,
    draws: Annotated[int, typer.Option(metavar="N", help="Subsets to draw from each sampling method.")] = 1,
    norm: Annotated[
        Literal["frobenius", "spectral"], typer.Option(help="The norm that decides the best subset.")
    ] = "frobenius",
    center: CenterOption = False,
    standardize: StandardizeOption = False,
    exclude: ExcludeOption = None,
    impute: ImputeOption = None,
    variable: VariableOption = None,
    reduced: Annotated[
        Path | None, typer.Option(metavar="F", help="Write the chosen columns as a table, cells unchanged.")
    ] = None,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Further columns for --reduced, such as a target.")
    ] = None,
    samples: Annotated[
        int | None, _tuning("C", "Independent draws in a leverage, length-squared or uniform subset.", "K")
    ] = None,
    effective_sparsity: Annotated[
        float | None,
        _tuning("THETA", "Keep dpp to the fewest columns whose leverage sums to K - 1 + 1/THETA."),
    ] = None,
    search_steps: Annotated[
        int | None,
        _tuning("N", "Swaps that dpp-swap tries beyond its first local optimum.", "while they pay"),
    ] = None,
    seed: SeedOption = 0,
    scheduler: SchedulerOption = None,
) -> None:
    """Choose K columns of DATA that span it nearly as well as its best rank-K approximation."""
    from binarsity_cli.output.documents import provenance
    from binarsity_cli.output.files import atomic_folder
    from binarsity_cli.subset import selection
    from binarsity_cli.subset.input import source as selection_source
    from binarsity_cli.subset.methods import chosen_methods
    from binarsity_cli.subset.report.documents import column_lines, selection_summary, write_selection

    names = tuple(name.strip() for value in method or ["dpp-swap"] for name in value.split(","))
    options = SelectionOptions(k, names, draws, norm, samples, effective_sparsity, search_steps, seed)
    chosen_methods(options)
    if keep and reduced is None:
        raise InputError("--keep needs --reduced.", "Pass --reduced F, or drop --keep.")
    with ExitStack() as stack:
        folder = stack.enter_context(atomic_folder(output, [data])) if output else None
        writer = stack.enter_context(_reduced_writer(reduced, output, folder, data)) if reduced else None
        client = stack.enter_context(connect(scheduler, run.threads))
        source = stack.enter_context(
            selection_source.open_source(data, reading, variable, run.note, run.warn)
        )
        kept = source.resolve_all(keep, "--keep")
        with run.progress() as advance:
            result = selection.select_columns(
                source,
                options,
                selection.Preparation(exclude or (), center, standardize, impute),
                threads=run.threads,
                client=client,
                every_spectral=folder is not None or not run.quiet,
                notify=run.note,
                warn=run.warn,
                advance=advance,
            )
        lines = column_lines(result)
        if writer:
            selection_source.copy_columns(source, result.columns + kept, writer)
        if folder:
            write_selection(folder, result, provenance(run.options, selection_source.source_checksum(source)))
    if not run.quiet:
        run.say(selection_summary(result))
    if output is None and str(reduced) not in ("-", "/dev/stdout"):
        sys.stdout.buffer.write(lines.encode())
        sys.stdout.buffer.flush()


@contextmanager
def _reduced_writer(reduced: Path, output: Path | None, staging: Path | None, data: str) -> Iterator[Any]:
    """A table inside the output folder, which may not exist yet, is staged with the report."""
    from binarsity_cli.output.writers import table_writer

    path = reduced
    if output and staging:
        folder, table = output.resolve(), reduced.resolve()
        if table in (folder, *folder.parents, folder / "columns.txt"):
            raise InputError(
                "--reduced and --output would overwrite each other.", "Rename one.", str(reduced)
            )
        if folder in table.parents and not table.parent.is_dir():
            path = staging / table.relative_to(folder)
            path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with table_writer(path, [data]) as writer:
            yield writer
    except InputError as error:
        if error.place == str(path):
            error.place = str(reduced)
        raise
