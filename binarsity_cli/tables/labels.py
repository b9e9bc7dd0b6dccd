"""Value labels: what a file declares about a column's codes, and how codes and labels find each other."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import pyarrow as pa

from binarsity_cli.base import arrow
from binarsity_cli.base.errors import quoted
from binarsity_cli.base.notices import Notify
from binarsity_cli.tables.cells.levels import canonical
from binarsity_cli.tables.cells.stored import spellings
from binarsity_cli.tables.cells.traits import TRUTHS
from binarsity_cli.tables.columns import ColumnSpec, Label

Measure = Literal["nominal", "ordinal", "scale", "unknown"]


@dataclass(frozen=True)
class Codebook:
    """Of one column. Codes and labels are spelt as levels are."""

    labels: Mapping[str, str]
    """By code."""
    measure: Measure
    rows: Mapping[str, int]
    """By code, for those that occur."""
    missing: tuple[str, ...]
    """The codes that the file declares to mean "no value"."""

    @cached_property
    def levels(self) -> dict[str, str]:
        """By code. A label that would merge two codes is followed by its code."""
        unlabelled = [code for code in self.rows if code not in self.labels]
        uses = Counter([*self.labels.values(), *unlabelled])
        return {
            code: label if uses[label] == 1 else _with_code(label, code)
            for code, label in self.labels.items()
        }

    def declared_order(self) -> tuple[str, ...]:
        """The levels of an ordinal measure, in the order of their codes."""
        if self.measure != "ordinal":
            return ()
        return tuple(self.levels.get(code, code) for code in sorted(self.rows, key=float))

    def missing_tokens(self, typed: Iterable[str]) -> tuple[str, ...]:
        """The typed tokens and the declared ones, each by its code and by its label."""
        return both_names([*typed, *self.missing], [*self.labels.items(), *self.levels.items()])

    def readable(self, array: pa.Array) -> pa.Array:
        """A copy for people: the labels if every value has one, or else the codes."""
        if not self.labels or not self.rows.keys() <= self.labels.keys():
            return array
        rows, values = arrow.distinct(array)
        levels = [self.levels.get(canonical(code), "") for code in spellings(values)]
        return arrow.take(arrow.from_strings([*levels, ""]), rows % (len(levels) + 1))

    def kind(
        self, name: str, missing: Collection[str], is_target: bool, notify: Notify
    ) -> Literal["number", "text"]:
        """Whether numeric codes are quantities or name levels."""
        absent = set(map(canonical, self.missing_tokens(missing)))
        codes = sorted(self.rows.keys() - absent)
        labelled = [code for code in codes if code in self.labels]
        is_all_labelled = bool(codes) and labelled == codes
        if is_target and set(codes) == {"0", "1"}:
            # The code 1 marks the event, which labels such as "default" and "repaid" do not.
            says_yes_or_no = all(self.labels.get(code, "").lower() in TRUTHS for code in codes)
            return "text" if says_yes_or_no else "number"
        if is_target and is_all_labelled and (len(codes) == 2 or self.measure != "scale"):
            return "text"
        if self.measure in ("ordinal", "scale"):
            return "number"
        if is_all_labelled:
            return "text"
        if self.measure == "nominal" and codes and all(code.removeprefix("-").isdigit() for code in codes):
            notify(f"the file declares {quoted(name)} nominal: read as text (see --numeric).")
            return "text"
        if labelled:
            notify(
                f"only some values of {quoted(name)} have labels, such as {quoted(self.labels[labelled[0]])} "
                f"for {labelled[0]}: read as numbers (see --missing and --categorical)."
            )
        return "number"


def _with_code(label: str, code: str) -> str:
    return f"{label} ({code})"


def _label_of(level: str, code: str) -> Label:
    label = Label(level)
    label.code = code
    return label


def both_names(tokens: Iterable[str], labels: Collection[tuple[str, str]]) -> tuple[str, ...]:
    """The tokens, then the label of each that is a code and the code of each that is a label.

    A label is not added if it is also a code, or names another code too: it would cover that one.
    """
    tokens = list(tokens)
    known_codes = {code for code, _ in labels}
    wanted = set(map(canonical, tokens))
    codes = {code for code, label in labels if code in wanted or label in wanted - known_codes}
    taken = known_codes | {label for code, label in labels if code not in codes}
    other_names = [code for code, _ in labels if code in codes]
    other_names += [label for code, label in labels if code in codes and label not in taken]
    return tuple(dict.fromkeys([*tokens, *(name for name in other_names if name not in wanted)]))


class LabelMatcher:
    """Finds the cells of one table among the codes and labels of a spec.

    A table's own label outranks its code, since two files may number the same labels differently.
    """

    def __init__(self, spec: ColumnSpec, codebook: Codebook | None, warn: Notify) -> None:
        self._spec = spec
        self._codebook = codebook
        self._warn = warn
        self._level_of_code = dict(spec.labels)
        self._code_of_level = {level: code for code, level in spec.labels}

    def level(self, cell: str, is_number: bool) -> str:
        """For a text column. `is_number` says whether the cell was stored as one."""
        label = self._label(cell, is_number)
        if label is not None:
            return label
        return cell if self._is_renumbered else self._level_of_code.get(canonical(cell), cell)

    def with_codes(self, levels: list[str]) -> list[str]:
        """If training had no labels, its levels may be the codes of these."""
        if self._spec.labels or self._codebook is None:
            return levels
        code_of = {level: code for code, level in self._codebook.levels.items() if not level.isdigit()}
        return [_label_of(level, code_of[level]) if level in code_of else level for level in levels]

    def code(self, cell: str, is_number: bool) -> str | None:
        """For a column of numbers: the code of a cell that has one of the spec's labels."""
        return self._code_of_level.get(self._label(cell, is_number) or "")

    def stands_for_itself(self, cell: str) -> bool:
        """For a column of numbers: whether a cell without one of the spec's labels may be read as its number.

        Under a label that training never saw, it may hold a code that meant something else there.
        """
        code = canonical(cell)
        label = None if self._codebook is None else self._codebook.labels.get(code)
        if label is None or code not in self._level_of_code:
            return True
        trained = quoted(self._level_of_code[code])
        outcome = "missing, since the file numbers its labels differently" if self._is_renumbered else trained
        self._warn(
            f"the code {code} of {quoted(self._spec.name)} is {quoted(label)} here, but was {trained} in "
            f"training. It is read as {outcome}. Label it as in training, or pass it to --missing."
        )
        return not self._is_renumbered

    @cached_property
    def _is_renumbered(self) -> bool:
        """Whether the table gives one of the spec's labels another code."""
        codes = () if self._codebook is None else self._codebook.labels
        return any(self.code(code, is_number=True) not in (None, code) for code in codes)

    def _label(self, cell: str, is_number: bool) -> str | None:
        cell = canonical(cell)
        if self._codebook is not None:
            label = self._codebook.labels.get(cell)
            if label is None:
                return None
            if not self._spec.labels:
                return label
            known = (level for level in (_with_code(label, cell), label) if level in self._code_of_level)
            return next(known, self._codebook.levels[cell])
        is_label = cell in self._code_of_level
        if is_label and self._level_of_code.get(cell, cell) != cell:
            self._warn(
                f"some labels of {quoted(self._spec.name)} are the codes of others, so its cells are "
                f"ambiguous. They are read as {'codes' if is_number else 'labels'}: store codes as numbers "
                "and labels as text, or keep the value labels in the file."
            )
        return cell if is_label and not is_number else None
