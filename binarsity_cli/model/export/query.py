"""The model as one SQL query, the same text for SQLite and DuckDB."""

from collections.abc import Sequence

from binarsity_cli.base.errors import InputError
from binarsity_cli.model.export.literals import double, identifier, table_parts
from binarsity_cli.model.export.query_terms import effect, log_exposure, zero_exposure
from binarsity_cli.model.families.links import LARGEST_SCORE
from binarsity_cli.model.fitted.model import StepModel

_LONGEST_SUM = 50
"""Engines refuse an expression 1,000 deep, and a flat sum is as deep as it is long."""
_EXPOSURE_ROOM = 50.0


def query(model: StepModel, table: str, keep: Sequence[str]) -> str:
    for flag, names in (("--table", [table]), ("--keep", keep)):
        if not all(name.strip() for name in names):
            raise InputError("a name is empty.", "Pass the name as the database has it.", flag)
    if any(name.lower() == "prediction" for name in keep):
        raise InputError('the query has a column "prediction" of its own.', "Rename the table's.", "--keep")
    parts = table_parts(table)

    def column(name: str) -> str:
        # Without its table, SQLite would read the name of an absent column as a string.
        return f"{parts[-1]}.{identifier(name)}"

    addends = [double(model.intercept), *(effect(term, column(term.column.name)) for term in model.terms)]
    if model.exposure:
        addends.append(log_exposure(column(model.exposure.name)))
    prediction = _mean(model, _sum(addends))
    if model.exposure:
        is_zero = zero_exposure(model.exposure, column(model.exposure.name))
        prediction = f"CASE {is_zero} ELSE {prediction} END"
    kept = "".join(f"{column(name)}, " for name in dict.fromkeys(keep))
    return f"SELECT {kept}{prediction} AS prediction FROM {'.'.join(parts)}\n"


def _sum(addends: list[str]) -> str:
    """In brackets. A short sum adds in the order of `predict`, and so rounds as it does."""
    if len(addends) > _LONGEST_SUM:
        step = max(_LONGEST_SUM, -(-len(addends) // _LONGEST_SUM))
        addends = [_sum(addends[start : start + step]) for start in range(0, len(addends), step)]
    return "(\n  " + "\n  + ".join(addends) + "\n)"


def _mean(model: StepModel, score: str) -> str:
    if model.family.name == "gaussian":
        return score
    if model.family.name == "logistic":
        return f"1 / (1 + EXP(-{score}))"
    # `predict` clips the score. Engines share no name for LEAST, so that repeats the sum, and is written
    # only for a model that can come near the limit.
    reach = {
        ">": model.intercept + sum(term.effects.max() for term in model.terms),
        "<": -model.intercept - sum(term.effects.min() for term in model.terms),
    }
    clips = "".join(
        f"WHEN {score} {side} {double(limit)} THEN {double(limit)} "
        for side, limit in ((">", LARGEST_SCORE), ("<", -LARGEST_SCORE))
        if reach[side] > LARGEST_SCORE - _EXPOSURE_ROOM
    )
    return f"EXP(CASE {clips}ELSE {score} END)" if clips else f"EXP{score}"
