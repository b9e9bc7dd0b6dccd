"""`binarsity binarize`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Literal

from binarsity_cli.api.reading import read_options
from binarsity_cli.base.errors import InputError
from binarsity_cli.cli.options import (
    BINS_HELP,
    OUTPUT,
    DataArgument,
    ExcludeOption,
    KeepOption,
    OutputOption,
    Panel,
    SeedOption,
)
from binarsity_cli.cli.reading import ReadingOptions
from binarsity_cli.cli.run import RunOptions
from binarsity_cli.model.training.settings import DEFAULT_BINS, check_bins

_BINS = Panel("Bins")


def binarize(
    data: DataArgument,
    reading: ReadingOptions,
    run: RunOptions,
    output: OutputOption = None,
    bins: Annotated[int | None, _BINS("N", BINS_HELP, default=str(DEFAULT_BINS))] = None,
    form: Annotated[
        Literal["onehot", "codes"],
        OUTPUT("", "A 0/1 column for each bin, or bin numbers.", "--format", default=True),
    ] = "onehot",
    save_bins: Annotated[Path | None, _BINS("F", "Save the bins, to use on other tables.")] = None,
    use_bins: Annotated[Path | None, _BINS("F", "Apply bins that were saved before.")] = None,
    exclude: ExcludeOption = None,
    keep: KeepOption = None,
    seed: SeedOption = 0,
) -> None:
    """Cut each column of DATA into bins."""
    from binarsity_cli.model.binning.binarizing import Binarizing, bins_bytes, learn_bins, load_bins
    from binarsity_cli.output.files import atomic_file
    from binarsity_cli.output.writers import table_writer
    from binarsity_cli.tables.table import open_table

    for name, value in (("--save-bins", save_bins), ("--bins", bins), ("--exclude", exclude or None)):
        if use_bins is not None and value is not None:
            remedy = f"Leave out {name}: the file fixes the bins."
            raise InputError(f"{name} does not go with --use-bins.", remedy)
    if save_bins and output and save_bins.resolve() == output.resolve():
        raise InputError("--save-bins and -o name the same file.", "Give each its own.")
    inputs: list[str | Path] = [data, use_bins] if use_bins else [data]
    columns = load_bins(use_bins) if use_bins else []
    with (
        atomic_file(save_bins, inputs, "json") if save_bins else nullcontext() as bins_file,
        table_writer(output, inputs) as writer,
        open_table(
            data, read_options(**reading), run.note, run.warn, single_pass=use_bins is not None
        ) as table,
        run.progress(output) as progress,
    ):
        kept = table.resolve_all(keep, "--keep")
        columns = [column for column in columns if column.name not in kept]
        if use_bins is None:
            progress("Choosing bins", 0.0)
            bins = DEFAULT_BINS if bins is None else bins
            check_bins("--bins", bins)
            left_out = {*kept, *table.resolve_all(exclude, "--exclude")}
            names = [name for name in table.names if name not in left_out]
            columns = learn_bins(table, names, bins, seed, run.note)
        if bins_file is not None:
            bins_file.write(bins_bytes(columns))
            bins_file.flush()
        binarizing = Binarizing(columns, form == "onehot")
        for batch in table.batches(binarizing.specs, kept):
            binarizing.write(batch, writer)
            progress("Writing", batch.first_row / (table.n_rows or 2**62))
    if message := binarizing.warning():
        run.warn(message)
