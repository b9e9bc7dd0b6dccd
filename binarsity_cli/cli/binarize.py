"""`binarsity binarize`."""

from pathlib import Path
from typing import Annotated, Literal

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
from binarsity_cli.model.training.settings import DEFAULT_BINS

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
    from binarsity_cli.api.binarize import binarize

    binarize(
        data,
        bins=bins,
        format=form,
        save_bins=save_bins,
        use_bins=use_bins,
        exclude=exclude or (),
        keep=keep or (),
        seed=seed,
        output=output or "-",
        threads=run.threads,
        **reading,
    )
