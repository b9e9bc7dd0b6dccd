"""Signs that a column names its rows instead of describing them."""

import re
import zlib
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from binarsity_cli.base.arrays import Vector
from binarsity_cli.base.hashing import keyed_uniform

_DISTINCT_SHARE = 0.9
_LEAST_ROWS = 20
_SKETCH_SIZE = 4096
_THINGS = (
    "account|acct|applicant|application|case|claim|client|contract|cust|customer|employee|invoice|item|line|"
    "listing|loan|member|obs|observation|order|participant|passenger|patient|person|pol|policy|product|rec|"
    "record|respondent|row|sample|seq|sequence|serial|subject|ticket|transaction|user"
)
_NUMBERINGS = "#|code|id|identifier|idx|index|key|no|nr|num|number|ref|reference"
_ID_NAME = re.compile(
    rf"(.* )?(id|identifier|key|pk|[gu]?uid)( .*)?|(.* )?({_THINGS}) ?(#|id|no|nr|num|number)"
)
_KEY_NAME = re.compile(
    rf"{_ID_NAME.pattern}|(.* )?({_THINGS}) ?({_NUMBERINGS})"
    rf"|{_NUMBERINGS}|obs|pid|record|row|row ?names?|seq|seqn|serial"
)
_PEOPLE = (
    "applicant|borrower|client|cust|customer|employee|member|participant|patient|person|respondent|student|"
    "subj|subject|user"
)
_SUBJECT_NAME = re.compile(
    rf"(.* )?({_PEOPLE}|account|acct|contract|family|household|loan|pol|policy) ?({_NUMBERINGS}|name)"
    rf"|{_PEOPLE}|household|id|pid|[gu]?uid|u?subjid|iban|mrn|ssn|vin|(.* )?e ?mail( address)?"
)
_ADDRESS = re.compile(r"[^@\s]+@[^@\s.]+\.[^@\s]+")
_FEWEST_VALUES, _FEWEST_SUBJECTS, _MOST_ROWS_A_VALUE = 20, 10, 20


def name_words(name: str) -> str:
    return " ".join(re.findall(r"ID(?=[a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|#|[^\W_]", name)).lower()


def name_says_key(name: str) -> bool:
    """CustomerID, IDpol and policy_no do. A bare ending does not, or paid and cell_number would too."""
    return any(pattern.fullmatch(name_words(name)) for pattern in (_KEY_NAME, _SUBJECT_NAME))


def is_repeated_key(name: str, n_distinct: float, n_rows: int) -> bool:
    """Whether the column names whom several rows are about, as customer_id does.

    New rows will mostly be about others. A store_id or a region_id with many rows a value is a category.
    """
    has_few_rows = n_rows <= _MOST_ROWS_A_VALUE * n_distinct
    if _SUBJECT_NAME.fullmatch(name_words(name)):
        return n_distinct >= (_FEWEST_SUBJECTS if has_few_rows else _FEWEST_VALUES)
    return bool(_ID_NAME.fullmatch(name_words(name))) and has_few_rows and n_distinct >= _FEWEST_VALUES


def are_addresses(levels: Collection[str]) -> bool:
    """Whether a text column holds many e-mail addresses, whatever its name."""
    n_addresses = sum(bool(_ADDRESS.fullmatch(level)) for level in levels)
    return len(levels) >= _FEWEST_SUBJECTS and 2 * n_addresses > len(levels)


def nearly_all_differ(n_distinct: float, n_rows: int) -> bool:
    return n_rows >= _LEAST_ROWS and n_distinct >= _DISTINCT_SHARE * n_rows


def counts_rows(values: np.ndarray) -> bool:
    """Whether whole numbers, given in row order, nearly always rise, or nearly always fall."""
    moves = max(np.count_nonzero(values[1:] > values[:-1]), np.count_nonzero(values[1:] < values[:-1]))
    n_rows = len(values)
    return nearly_all_differ(int(moves), n_rows) and nearly_all_differ(len(np.unique(values)), n_rows)


@dataclass(frozen=True)
class Distinct:
    """Counts distinct values by their smallest hashes: in bounded memory, and alike in any row order.

    Of n hashes that are uniform on (0, 1), the k-th smallest is near k / n, so n is about (k - 1) over it.
    """

    smallest: Vector

    @classmethod
    def of_numbers(cls, values: np.ndarray) -> "Distinct":
        bits = (values[~np.isnan(values)].astype(np.float64) + 0.0).view(np.int64)
        return cls(np.unique(keyed_uniform(bits, 0, 0))[:_SKETCH_SIZE].copy())

    @classmethod
    def of_levels(cls, levels: Collection[str]) -> "Distinct":
        return cls.of_numbers(np.fromiter(map(zlib.crc32, map(str.encode, levels)), np.float64, len(levels)))

    def __or__(self, other: "Distinct") -> "Distinct":
        return Distinct(np.union1d(self.smallest, other.smallest)[:_SKETCH_SIZE])

    @property
    def count(self) -> float:
        """Exact up to the size of the sketch, and within about 2% beyond it."""
        held = len(self.smallest)
        return held if held < _SKETCH_SIZE else (held - 1) / float(self.smallest[-1])
