"""What the extension of a file's name promises about its content."""

from pathlib import Path

from binarsity_cli.base.errors import InputError, quoted

_EXTENSIONS = {
    "csv": (".csv",),
    "html": (".html", ".htm"),
    "json": (".json",),
    "parquet": (".parquet", ".pq"),
    "sql": (".sql",),
    "xlsx": (".xlsx",),
}
_PROMISING = (
    " ".join(extension for extensions in _EXTENSIONS.values() for extension in extensions)
    + " .tsv .xls .xlsb .xlsm .ods .arff .sav .zsav .por .dta .sas7bdat .xpt .feather .arrow .npy .npz"
    + " .mat .h5 .pkl .pickle .joblib .rds .db .sqlite .onnx .pmml .xml .yaml .yml .toml .jsonl .ndjson"
    + " .pdf .doc .docx .odt .rtf .pptx .png .jpg .jpeg .svg .gz .zst .bz2 .xz .zip .tar"
).split()


def require_extension(path: Path, holds: str) -> None:
    """Refuses a name that promises another format. One such as .txt or .out promises none."""
    extension, suited = path.suffix.lower(), _EXTENSIONS.get(holds, ())
    if extension in _PROMISING and extension not in suited:
        content = {"table": "plain text", "folder": "a folder"}.get(holds, holds.upper())
        remedy = (
            "Leave out the extension." if holds == "folder" else f"End the name in {(*suited, '.txt')[0]}."
        )
        raise InputError(
            f"the output is {content}, but its name says {quoted(extension)}.", remedy, str(path)
        )
