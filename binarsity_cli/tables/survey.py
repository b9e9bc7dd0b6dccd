"""The pass over a table that decides how each column is read."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import pyarrow as pa

from binarsity_cli.base.errors import InputError, listed, quoted
from binarsity_cli.tables.cells.evidence import CellKind, Context, Evidence, refuse_strays
from binarsity_cli.tables.cells.levels import BOOLEANS
from binarsity_cli.tables.cells.stored import Storage, storage
from binarsity_cli.tables.cells.traits import UNIT, Trait
from binarsity_cli.tables.columns import ColumnSpec, Unit
from binarsity_cli.tables.source import RawBatch, Source

_SCANNED = ("string", "datetime", "duration")


def column_storage(source: Source, name: str, is_needed: bool = False) -> Storage:
    """What the column's types say, if it can be read at all."""
    stored = source.types(name)
    kinds = set(map(storage, stored)) - {"null"}
    described = listed(sorted(map(str, stored)))
    place = f"{source.name}, column {quoted(name)}"
    if "other" in kinds:
        remedy = "Give each cell one number, text or date." if is_needed else "Leave it out with --exclude."
        raise InputError(f"values of type {described} cannot be used.", remedy, place)
    if kinds == {"text", "string"}:
        return "text"
    if len(kinds) > 1:
        raise InputError(f"the parts disagree on its type: {described}.", "Write them with one type.", place)
    return kinds.pop() if kinds else "null"


class Survey:
    def __init__(
        self, source: Source, names: Sequence[str], categorical: Collection[str], numeric: Collection[str]
    ) -> None:
        self._source = source
        self._numeric = numeric
        self._storage = {name: column_storage(source, name) for name in names}
        self._storage |= {name: "text" for name in names if name in categorical}
        codebooks = {name: source.codebook(name) for name in names}
        self._codebooks = {name: book for name, book in codebooks.items() if book is not None}
        self._storage |= {
            name: "text"
            for name, book in self._codebooks.items()
            if book.labels and self._storage[name] == "string"
        }
        self.evidence = {name: Evidence(name) for name in names if self._storage[name] in _SCANNED}
        """The columns whose cells must be seen."""
        self.stored_numbers = [name for name, stored in self._storage.items() if stored == "number"]

    def add(self, batch: RawBatch, first_row: int) -> None:
        for name, scan in batch.scans.items():
            self.evidence[name].add(scan, first_row, batch.locate)

    def specs(self, names: Sequence[str], context: Context, target: str | None) -> list[ColumnSpec]:
        kinds = {name: self._kind(name, context, name == target) for name in names}
        ordered = [
            self.evidence[name] for name, kind in kinds.items() if name in self.evidence and kind != "text"
        ]
        for can_be_text in (False, True):
            judged = [evidence for evidence in ordered if (evidence.name not in self._numeric) == can_be_text]
            refuse_strays([(evidence, kinds[evidence.name]) for evidence in judged], can_be_text)
        traits = {trait for evidence in ordered for trait in evidence.examples}
        sampled = context.file_traits
        context = replace(context, file_traits=lambda: traits.union(sampled()))
        usual_mark = "," if Trait.COMMA in traits and Trait.DOT not in traits else "."
        specs = [self._spec(name, kind, context, usual_mark, name == target) for name, kind in kinds.items()]
        self._report_formats(specs, context)
        return [self._with_codebook(spec, spec.name == target) for spec in specs]

    def may_spell_numbers(self, spec: ColumnSpec) -> bool:
        """Whether the column is read as text, and some of its levels may be numbers that were written out."""
        if spec.kind != "text" or spec.labels:
            return False
        if spec.name in self.evidence:
            return self.evidence[spec.name].has(Trait.NUMBER)
        return any(
            storage(getattr(stored, "value_type", stored)) == "string"
            for stored in self._source.types(spec.name)
        )

    def _kind(self, name: str, context: Context, is_target: bool) -> CellKind:
        stored = self._storage[name]
        if name in self._numeric:
            return (
                "duration" if name in self.evidence and self.evidence[name].has_only_durations else "number"
            )
        if stored == "string" or stored == "datetime":
            return self.evidence[name].kind(context.notify)
        if stored == "number" and name in self._codebooks:
            return self._codebooks[name].kind(name, context.options.missing, is_target, context.notify)
        return "number" if stored == "null" or stored == "other" else stored

    def _spec(
        self, name: str, kind: CellKind, context: Context, usual_mark: str, is_target: bool
    ) -> ColumnSpec:
        options = context.options
        evidence = self.evidence.get(name)
        if kind == "duration":
            unit: Unit = "days" if self.evidence[name].has(Trait.DAYS_LONG) else "seconds"
            context.notify(f"the durations in {quoted(name)} are read in {unit}.")
            return ColumnSpec(name, "number", missing=options.missing, unit=unit)
        spec = ColumnSpec(name, kind, missing=options.missing)
        if evidence is not None and name not in self._numeric:
            evidence.warn_of_doubtful_kind(kind, context)
        if kind == "text":
            if evidence is not None:
                evidence.note_similar_levels(context.notify)
            return replace(spec, na_is_missing=is_target or self._is_boolean(name))
        if evidence is None:
            return replace(spec, float32=self._source.types(name) <= {pa.float16(), pa.float32()})
        evidence.warn_of_doubtful_values(context, options.century)
        if kind == "time":
            return spec
        if kind != "number":
            return replace(spec, date_order=evidence.date_order(context), century=options.century)
        mark = evidence.decimal(context) or usual_mark
        grouping = Trait.UNCLEAR_COMMA if mark == "." else Trait.UNCLEAR_DOT
        thousands = evidence.has(Trait.THOUSANDS, grouping)
        percent = options.percent or "fraction"
        return replace(spec, decimal="." if mark == "." else ",", thousands=thousands, percent=percent)

    def _with_codebook(self, spec: ColumnSpec, is_target: bool) -> ColumnSpec:
        codebook = self._codebooks.get(spec.name)
        if codebook is None:
            return spec
        labels = codebook.levels
        if spec.kind == "text":  # The spec is saved, and a label that one row holds may be a person's name.
            labels = {code: labels[code] for code in labels if codebook.rows.get(code, 0) > 1}
        elif self._storage[spec.name] != "number":
            labels = {}
        is_ordinal = spec.kind == "number" and codebook.measure == "ordinal" and not is_target
        return replace(
            spec,
            missing=codebook.missing_tokens(spec.missing),
            labels=tuple(labels.items()),
            ordinal=is_ordinal and bool(labels),
        )

    def _is_boolean(self, name: str) -> bool:
        """In such a column NA cannot be an answer: it is how R writes a missing logical."""
        if name not in self.evidence:
            return pa.bool_() in self._source.types(name)
        evidence = self.evidence[name]
        words = evidence.samples[Trait.WORD]
        only_words = evidence.counts[Trait.WORD] == evidence.counts.total()
        return only_words and all(word.lower() in BOOLEANS for word in words)

    def _report_formats(self, specs: list[ColumnSpec], context: Context) -> None:
        options = context.options
        names_by_note: dict[str, list[str]] = {}
        for spec in specs:
            evidence = self.evidence.get(spec.name)
            if evidence is None or spec.kind == "text":
                continue
            has_commas = spec.decimal == "," and evidence.has(Trait.COMMA, Trait.UNCLEAR_COMMA)
            grouped = "1,234" if spec.decimal == "." else "1.234"
            guesses = {
                "decimal commas in {} (see --decimal).": has_commas and not options.decimal,
                f"{grouped} is read as 1234 in {{}} (see --decimal).": spec.thousands and not options.decimal,
                "12% is read as 0.12 in {} (see --percent).": evidence.has(UNIT + "%")
                and not options.percent,
                f"dates are read as {spec.date_order} in {{}} (see --date-order).": (
                    spec.date_order is not None and not options.date_order
                ),
            }
            for message, applies in guesses.items():
                if applies:
                    names_by_note.setdefault(message, []).append(spec.name)
        for message, names in names_by_note.items():
            context.notify(message.format(listed(names, 4)))
