"""The table of bins as CSV that is safe to open in a spreadsheet."""

import csv
import io
import re

from binarsity_cli.model.explain.bin_table import Record, bin_records, field_names
from binarsity_cli.model.fitted.model import StepModel
from binarsity_cli.model.scoring.points import Scorecard
from binarsity_cli.output.formulas import as_text

_MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_NOT_A_WORD = re.compile(rf"[\W\d]|(?:true|false)$|(?:{_MONTH})[a-z]*\W*\d", re.IGNORECASE)


def spreadsheet(model: StepModel, points: Scorecard | None = None, base: str | None = None) -> str:
    records = bin_records(model, points, base)
    fields = field_names(records)
    output = io.StringIO()
    output.write(",".join(fields) + "\n")
    writer = csv.DictWriter(output, fields, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerows(map(_with_users_text_kept, records))
    return output.getvalue()


def _with_users_text_kept(record: Record) -> Record:
    """So that a spreadsheet reads no name or level as a formula, a number or a date."""
    names = ["column", "label", "value"] if record["kind"] == "level" else ["column", "label"]
    escaped: Record = {name: as_text(str(record[name]), _NOT_A_WORD) for name in names if name in record}
    return record | escaped | {"rule": as_text(str(record["rule"]))}
