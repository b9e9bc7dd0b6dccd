"""`binarize`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Unpack

from binarsity_cli.api.conventions import Config, FilePath, Reading, listener, public
from binarsity_cli.api.frames import FrameWriter, file_or_frame
from binarsity_cli.api.inputs import Data, Names, opened, optional_file, paths_among, texts, thread_count
from binarsity_cli.api.reading import read_options
from binarsity_cli.base.errors import InputError
from binarsity_cli.base.refusals import require_choice
from binarsity_cli.model.binning.binarizing import Binarizing, bins_bytes, learn_bins, load_bins
from binarsity_cli.model.training.options import whole
from binarsity_cli.model.training.settings import DEFAULT_BINS, check_bins

if TYPE_CHECKING:
    import pandas


@public
def binarize(
    data: Data,
    *,
    bins: int | None = None,
    format: Literal["onehot", "codes"] = "onehot",
    save_bins: FilePath | None = None,
    use_bins: FilePath | None = None,
    exclude: Names = (),
    keep: Names = (),
    seed: int = 0,
    output: FilePath | None = None,
    threads: int | None = None,
    config: Config = None,
    **reading: Unpack[Reading],
) -> pandas.DataFrame | None:
    """Cut each column of a table into bins.

    Returns a data frame. With `output` it writes that table batch by batch, and returns None.

    Args:
        data: A table, or the path of one.
        bins: Most bins for a numeric column; 128 by default.
        format: "onehot" for a 0/1 column for each bin, or "codes" for bin numbers.
        save_bins: Save the bins in this file, to use on other tables.
        use_bins: Apply the bins of this file.
        exclude: Columns to leave out.
        keep: Columns to copy to the result unchanged.
        seed: Seed of the sample from which the bins of a large table are chosen.
        output: A CSV, TSV or Parquet file to write.
        threads: The most threads to use.
        config: A TOML file of options, or a list of them. Arguments override it.
        **reading: How to read `data`, such as `date_order="dmy"`.
    """
    caller, exclude, inputs = listener(), texts(exclude), paths_among(data, use_bins)
    _refuse_clashes(bins, save_bins, use_bins, exclude, output)
    n_bins = DEFAULT_BINS if bins is None else bins
    check_bins("--bins", n_bins)
    whole(0)("--seed", seed)
    require_choice("--format", format, ("onehot", "codes"))
    thread_count(threads)
    saved_columns = None if use_bins is None else load_bins(Path(use_bins))
    with (
        optional_file(save_bins, inputs, "json") as bins_file,
        file_or_frame(output, inputs) as writer,
        opened(data, read_options(**reading), single_pass=use_bins is not None) as table,
        caller.progress(Path(output or "")) as progress,
    ):
        kept = table.resolve_all(texts(keep), "--keep")
        if saved_columns is None:
            progress("Choosing bins", 0.0)
            left_out = {*kept, *table.resolve_all(exclude, "--exclude")}
            names = [name for name in table.names if name not in left_out]
            columns = learn_bins(table, names, n_bins, seed, caller.note)
        else:
            columns = [column for column in saved_columns if column.name not in kept]
        if bins_file is not None:
            bins_file.write(bins_bytes(columns))
            bins_file.flush()
        binarizing = Binarizing(columns, format == "onehot")
        for batch in table.batches(binarizing.specs, kept):
            binarizing.write(batch, writer)
            progress("Writing", batch.first_row / table.n_rows if table.n_rows else 0.0)
    if message := binarizing.warning():
        caller.warn(message)
    return writer.frame(data) if isinstance(writer, FrameWriter) else None


def _refuse_clashes(
    bins: int | None,
    save_bins: FilePath | None,
    use_bins: FilePath | None,
    exclude: Sequence[str],
    output: FilePath | None,
) -> None:
    for flag, value in (("--save-bins", save_bins), ("--bins", bins), ("--exclude", exclude or None)):
        if use_bins is not None and value is not None:
            remedy = f"Leave out {flag}: the file fixes the bins."
            raise InputError(f"{flag} does not go with --use-bins.", remedy)
    if save_bins and output and Path(save_bins).resolve() == Path(output).resolve():
        raise InputError("--save-bins and -o name the same file.", "Give each its own.")
