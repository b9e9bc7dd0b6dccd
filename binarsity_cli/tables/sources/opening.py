"""Which kind of file an input is. Its first bytes decide, not its name."""

import re
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from binarsity_cli.base.errors import InputError, listed
from binarsity_cli.base.notices import Notify
from binarsity_cli.tables.options import ReadOptions
from binarsity_cli.tables.source import Source
from binarsity_cli.tables.streams import DamagedText, Input, Pieces, read_compressed

_PARQUET = re.compile(rb"PAR1[\x00-\x08\x15-\x1f]")
_XLS = b"\xd0\xcf\x11\xe0"
_ZIP = b"PK\x03\x04"
_STATISTICAL = re.compile(
    rb"(?P<sas7bdat>\0{12}\xc2\xea\x81\x60)|(?P<xport>HEADER RECORD\*{7}LIB)|(?P<sav>\$FL[23]@)"
    rb"|(?P<dta><stata_dta>|[h-s][\x01\x02]\x01.{,6}\0)|(?P<por>.{40}ASCII SPSS PORT FILE)",
    re.DOTALL,
)
_ARFF = re.compile(rb"(?i)(?:\xef\xbb\xbf)?(?:(?:\s*+%.*+)*+\s*@relation\s|(?:\s*+%.*+){9,}+\s*\Z)")
"""Its opening comments may be longer than the bytes in view."""
_UNSUPPORTED = {
    rb"ARROW1\x00": "an Arrow or Feather file",
    rb"SQLite format 3": "an SQLite database",
    rb"%PDF-": "a PDF document",
    rb'\s*(?:\[\s*)?\{\s*"': "JSON",
    rb"(?i)\s*<(?:!doctype|html|\?xml)": "HTML or XML",
}
_SAVE_AS = "Save the table as CSV, Parquet or .xlsx."


def open_source(
    source: str, options: ReadOptions, notify: Notify, warn: Notify, single_pass: bool, resources: ExitStack
) -> tuple[Source, Callable[[], str]]:
    """The source, and a function that gives the checksum of its bytes."""
    try:
        if source not in ("-", "") and Path(source).is_dir():
            return _open_folder(Path(source), options, notify)
        given = Input(source, single_pass, resources)
        return _open_file(given, options, notify, warn, resources), given.checksum
    except DamagedText as error:
        raise InputError(error.cause, error.remedy, "standard input" if source == "-" else source) from error
    except BrokenPipeError:
        raise
    except OSError as error:
        remedy = "Check the path." if "://" not in source else "Download the file first, or pipe it to -."
        raise InputError(f"{error.strerror}.", remedy, source or '""') from error


def _open_folder(folder: Path, options: ReadOptions, notify: Notify) -> tuple[Source, Callable[[], str]]:
    from binarsity_cli.tables.sources.parquet import ParquetSource, folder_checksum, folder_parts

    parts = folder_parts(folder, notify)
    source = ParquetSource.open(str(folder), {part: str(part) for part in parts}, options.keep_index, notify)
    return source, partial(folder_checksum, parts)


def _open_file(
    given: Input, options: ReadOptions, notify: Notify, warn: Notify, resources: ExitStack
) -> Source:
    head, pieces, was_compressed = given.pieces()

    def seekable() -> Path:
        return given.spool(pieces) if was_compressed or given.path is None else given.path

    def reopen() -> Pieces:
        return given.pieces()[1]

    if _PARQUET.match(head) or (given.name.lower().endswith(".parquet") and b"\0" in head):
        from binarsity_cli.tables.sources.parquet import ParquetSource

        return ParquetSource.open(given.name, {seekable(): given.name}, options.keep_index, notify)
    if head.startswith(_XLS):
        from binarsity_cli.tables.sources.excel import ExcelSource

        return ExcelSource(given.name, seekable(), options, notify, warn)
    if head.startswith(_ZIP):
        return _open_archive(given.name, seekable(), options, notify, warn, resources)
    match = _STATISTICAL.match(head)
    if match:
        from binarsity_cli.tables.sources.statistical import read_statistical

        return read_statistical(given.name, seekable(), str(match.lastgroup), options, notify)
    if _ARFF.match(head):
        from binarsity_cli.tables.sources.arff import read_arff

        return read_arff(given.name, seekable(), options, notify, warn)
    for pattern, description in _UNSUPPORTED.items():
        if re.match(pattern, head):
            raise InputError(f"this is {description}, which cannot be read.", _SAVE_AS, given.name)
    from binarsity_cli.tables.delimited.reader import DelimitedSource

    return DelimitedSource(given.name, pieces, reopen, options, notify, warn)


def _open_archive(
    name: str, path: Path, options: ReadOptions, notify: Notify, warn: Notify, resources: ExitStack
) -> Source:
    import zipfile

    from binarsity_cli.tables.delimited.reader import DelimitedSource
    from binarsity_cli.tables.sources.excel import ExcelSource

    try:
        archive = resources.enter_context(zipfile.ZipFile(path))
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise InputError(
            "this workbook or archive is truncated or damaged.", "Save it again.", name
        ) from error
    members = [member for member in archive.namelist() if not re.search(r"^__MACOSX/|/$|\.DS_Store$", member)]
    if "[Content_Types].xml" in members or "mimetype" in members:
        return ExcelSource(name, path, options, notify, warn)
    if len(members) != 1:
        remedy = "Unpack it and name one file."
        raise InputError(f"this archive does not hold one table, but {listed(members, 4)}.", remedy, name)
    reopen = partial(read_compressed, partial(archive.open, members[0]))
    return DelimitedSource(name, reopen(), reopen, options, notify, warn)
