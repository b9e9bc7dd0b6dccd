"""Which label is the event. Points, reasons and survival point the wrong way if that is guessed wrong."""

import re

from binarsity_cli.base.errors import InputError, listed, quoted
from binarsity_cli.model.binning.keys import name_words
from binarsity_cli.tables.cells.levels import canonical
from binarsity_cli.tables.cells.traits import TRUTHS
from binarsity_cli.tables.columns import ColumnSpec

_NO_EVENT = re.compile(
    r"cens\w*|\w*(cens|cnsr|censor\w*)|free|creditability|alive|living|surviv(ed|or|es)|lost|good\w*|(re)?paid|approved|accepted|granted|"
    r"creditworthy|performing|no|not|non\w*"
)
"""A column with such a word in its name is true where nothing went wrong."""


def positive_label(labels: list[str], typed: str | None, spec: ColumnSpec) -> str:
    """Unless one is typed: the larger number, else true or yes, else the label that sorts last."""
    if typed is None:
        return next((label for label in reversed(labels) if label.lower() in ("true", "yes")), labels[-1])
    typed = spec.level_named(typed)
    for same in (str, canonical, str.casefold):
        matches = [label for label in labels if same(label) == same(typed)]
        if len(matches) == 1:
            return matches[0]
    cause = f"{quoted(typed)} is not a label of {quoted(spec.name)}."
    raise InputError(cause, f"The labels are {listed(labels)}.", "--positive")


def is_certain(positive: str, negative: str, spec: ColumnSpec) -> bool:
    """Whether the labels are a yes and a no, to a column that does not ask the opposite question.

    What the file says that 1 stands for is part of the question.
    """
    question = f"{spec.name} {dict(spec.labels).get(positive, '')}"
    says_no = negative == "-1" or TRUTHS.get(negative.lower()) is False
    asks_opposite = any(_NO_EVENT.fullmatch(word) for word in name_words(question).split())
    return TRUTHS.get(positive.lower(), False) and says_no and not asks_opposite


def event_labels(labels: list[str], positive: str | None, place: str) -> list[str]:
    """If no time was cut short, the second label is one that new data might have."""
    if len(labels) > 1:
        return labels
    is_event = TRUTHS.get(labels[0].lower()) if positive is None else canonical(positive) == labels[0]
    if not is_event:
        cause = f"there is no event: the column is always {quoted(labels[0])}."
        raise InputError(cause, "Check --event. If that value marks the event, pass it as --positive.", place)
    return ["0" if labels[0] != "0" else "1", labels[0]]
