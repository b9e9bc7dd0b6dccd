"""A column together with its bins: codes for the reader's values, and labels for people."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from binarsity_cli.base.arrays import BinCodes
from binarsity_cli.base.errors import listed, quoted
from binarsity_cli.model.binning.bins import Bins, Intervals, Levels
from binarsity_cli.tables.columns import ColumnSpec, Text, Values

_EXAMPLES = 3


@dataclass(frozen=True)
class BinnedColumn:
    spec: ColumnSpec
    bins: Bins
    is_switch: bool = False
    """Whether training saw only 0 and 1. It changes how a bin reads, not what falls in it."""

    @property
    def name(self) -> str:
        return self.spec.name

    def encode(self, values: Values) -> BinCodes:
        bins: Any = self.bins
        return bins.encode(values.codes, values.levels) if isinstance(values, Text) else bins.encode(values)

    def labels(self) -> list[str]:
        """One distinct label for each bin: [2,6), a level, a special value, or missing."""
        if isinstance(self.bins, Levels):
            labels = list(self.bins.levels)
        else:
            cuts = [self.spec.show(cut) for cut in self.bins.cuts]
            opening, closing = ["(-inf", *(f"[{cut}" for cut in cuts)], [*cuts, "inf"]
            labels = [f"{low},{high})" for low, high in zip(opening, closing, strict=True)]
            labels += map(self.spec.show, self.bins.specials)
        missing = "missing"
        while missing in labels:
            missing = f"({missing})"
        return [*labels, missing] if self.bins.has_missing else labels


@dataclass
class Surprises:
    """Counts, by column, the values that have no bin."""

    unseen: Counter[str] = field(default_factory=Counter)
    missing: Counter[str] = field(default_factory=Counter)
    examples: dict[str, list[str]] = field(default_factory=dict)

    def count(self, column: BinnedColumn, values: Values, codes: BinCodes) -> None:
        bins = column.bins
        if not len(codes) or codes.max() < bins.size:
            return
        if not bins.has_missing:
            self.missing += {column.name: int(np.count_nonzero(codes == bins.missing_code))}
        if isinstance(values, Text) and not isinstance(bins, Intervals):
            unseen = values.codes[codes == bins.unseen_code]
            self.unseen += {column.name: len(unseen)}
            self._remember(column.name, [values.levels[code] for code in np.unique(unseen)[:_EXAMPLES]])

    def add(self, other: "Surprises") -> None:
        self.unseen += other.unseen
        self.missing += other.missing
        for name, levels in other.examples.items():
            self._remember(name, levels)

    def _remember(self, name: str, levels: list[str]) -> None:
        self.examples[name] = list(dict.fromkeys([*self.examples.get(name, ()), *levels]))[:_EXAMPLES]

    def message(self, treatment: str) -> str | None:
        """One sentence on all of them, or None if there were none."""
        findings = [
            f"{count:,} with an unseen level in {quoted(name)} (such as {listed(self.examples[name])})"
            for name, count in self.unseen.items()
        ]
        findings += [
            f"{count:,} missing in {quoted(name)}, where training had none"
            for name, count in self.missing.items()
        ]
        if not findings:
            return None
        total = self.unseen.total() + self.missing.total()
        shown = "; ".join(findings[:8]) + ("; and more" if len(findings) > 8 else "")
        return f"{total:,} {'cell has' if total == 1 else 'cells have'} no bin: {shown}. {treatment}"
