"""What may be chosen: from the names in `--include`, `--forbid`, `--target` and `--costs` to positions."""

from binarsity_cli.base.errors import InputError, listed
from binarsity_cli.subset.options import Constraints, Plan


def constraints_on(
    names: list[str], include: list[str], forbid: list[str], targets: list[str], plan: Plan
) -> Constraints:
    """A target is never chosen."""
    constraints = Constraints()
    if include or forbid or targets:
        constraints = _named(names, include, forbid, targets, plan.axis == "rows")
    if plan.costs is None or plan.budget is None:
        return constraints
    from binarsity_cli.subset.input.costs import with_budget

    return with_budget(constraints, names, plan.costs, plan.budget)


def _named(
    names: list[str], include: list[str], forbid: list[str], targets: list[str], by_row: bool
) -> Constraints:
    for flag, named in (("--forbid", forbid), ("--target", targets)):
        both = sorted(set(include).intersection(named))
        if both:
            raise InputError(f"--include and {flag} both name {listed(both)}.", "Choose one of them.")
    index_of = {name: index for index, name in enumerate(names)}
    if by_row and (absent := [name for name in include + forbid if name not in index_of]):
        raise InputError(f"there is no row {listed(absent)}.", f"The rows are 0 to {names[-1]}.")
    # A column that takes no part is kept out already, so forbidding it does no harm.
    for flag, named, verb in (("--include", include, "chosen"), ("--target", targets, "predicted")):
        absent = [name for name in named if name not in index_of]
        if absent:
            cause = f"{listed(absent)} cannot be {verb}: excluded, text and date columns take no part."
            raise InputError(
                cause, "Name numeric columns that are not in --exclude, --group or --time.", flag
            )
    forbidden = {index_of[name] for name in forbid + targets if name in index_of}
    if len(forbidden) == len(names):
        raise InputError(
            "nothing is left to choose.", "Shorten the list.", "--forbid" if forbid else "--target"
        )
    return Constraints(tuple(sorted({index_of[name] for name in include})), tuple(sorted(forbidden)))
