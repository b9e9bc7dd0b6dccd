"""The data of the functions on columns: a table, or a matrix that may be sparse."""

from __future__ import annotations

import os
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from binarsity_cli.api.conventions import listener
from binarsity_cli.api.inputs import Data, is_path, opened
from binarsity_cli.base.refusals import refuse_given
from binarsity_cli.subset.input.source import open_source, refuse_reading_options
from binarsity_cli.tables.options import ReadOptions
from binarsity_cli.tables.sources.matrices import NamedMatrix, named_matrix

if TYPE_CHECKING:
    from binarsity_cli.tables.table import Table


def opened_matrix(
    data: Data, options: ReadOptions, variable: str | None, *, single_pass: bool = False
) -> AbstractContextManager[Table | NamedMatrix]:
    """An array is used as it is, unless reading options such as `missing` make it a table."""
    if is_path(data):
        caller = listener()
        return open_source(
            os.fspath(data), options, variable, caller.note, caller.warn, single_pass=single_pass
        )
    refuse_given({"--variable": variable}, "applies to .mat and .npz files, and this data is in memory")
    if sparse.issparse(data):
        refuse_reading_options(options, "a sparse matrix", "the data")
    if sparse.issparse(data) or (isinstance(data, np.ndarray) and options == ReadOptions()):
        return nullcontext(named_matrix(data, "the data"))
    return opened(data, options, single_pass=single_pass)


def input_checksum(data: Data, source: Table | NamedMatrix, is_saved: bool) -> str | None:
    """Of a file, for a report that is saved now or may be later. It costs a pass over the file."""
    if is_path(data) and (is_saved or listener().keeps_result):
        return source.checksum()
    return None
