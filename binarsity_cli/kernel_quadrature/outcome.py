"""What a task of `quadrature` produces, gathered so that it can be printed, saved or returned."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from binarsity_cli.base.notices import Notify, Progress
from binarsity_cli.kernel_quadrature.convergence import Trial
from binarsity_cli.kernel_quadrature.report import convergence
from binarsity_cli.kernel_quadrature.report.convergence import Study
from binarsity_cli.output.writers import Columns, TableWriter

if TYPE_CHECKING:
    from binarsity_cli.tables.table import Table

Opening = AbstractContextManager["Table"]
"""A table that is not yet open."""


@dataclass(frozen=True)
class Channels:
    """How a task reaches its caller while it works."""

    say: Notify
    note: Notify
    warn: Notify
    progress: Callable[[], AbstractContextManager[Progress]]
    interpolant_writer: Callable[[], AbstractContextManager[TableWriter]]
    """The points may be many, so their values are written a batch at a time."""
    takes_one_table: bool
    """Whether only one table can be shown, so that a comparison need not go on to its best rule."""


@dataclass
class Outcome:
    rule: Columns | None = None
    """The nodes and their weights."""
    convergence: Columns | None = None
    """The errors of several methods or sizes."""
    interpolant: Columns | None = None
    """The values at the points, unless they were written as they came."""
    integrals: dict[str, float] = field(default_factory=dict)
    """By column of values."""
    document: dict[str, object] = field(default_factory=dict)
    """The content of report.json."""
    plots: list[Callable[[Path], None]] = field(default_factory=list)
    """Each draws into a folder."""
    input_sha256: str | None = None


def compare_trials(study: Study, trials: Sequence[Trial], channels: Channels) -> tuple[Outcome, Trial | None]:
    """The comparison of several trials, and the best trial of the largest size if that is wanted."""
    best = min(trials, key=lambda trial: (-trial.k, trial.best.error.upper))
    outcome = Outcome(document={"draws": len(best.errors)})
    if len(trials) > 1:
        channels.say(convergence.convergence_summary(trials))
        outcome.convergence = convergence.convergence_columns(study, trials)
        outcome.document |= convergence.convergence_document(study, trials)
        outcome.plots.append(partial(convergence.plot_convergence, study=study, trials=trials))
        if channels.takes_one_table:
            return outcome, None
        channels.say("\nrule.csv holds the best rule of the largest size:")
    return outcome, best
