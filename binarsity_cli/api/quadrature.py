"""`quadrature`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack

from binarsity_cli.api.conventions import Config, FilePath, Reading, listener, public
from binarsity_cli.api.folders import FolderReport, write_folder
from binarsity_cli.api.frames import FrameWriter
from binarsity_cli.api.inputs import Data, Names, thread_count
from binarsity_cli.api.quadrature_inputs import Ranges, node_inputs, range_texts
from binarsity_cli.api.reading import read_options
from binarsity_cli.base.errors import InputError
from binarsity_cli.base.lists import texts
from binarsity_cli.kernel_quadrature import tasks
from binarsity_cli.kernel_quadrature.options import Request, SpaceOptions
from binarsity_cli.kernel_quadrature.outcome import Channels, Opening, Outcome
from binarsity_cli.output.documents import provenance
from binarsity_cli.output.files import optional_folder
from binarsity_cli.output.writers import Columns, TableWriter, table_writer
from binarsity_cli.parallel.blas import one_blas_thread

if TYPE_CHECKING:
    import pandas

_INTERPOLANT = "interpolant.csv"


class QuadratureResult(FolderReport):
    """Nodes and weights, and what the values at them say. Printing it gives the command's summary.

    An attribute that was not asked for, or that the space does not give, is None.
    """

    integrals: dict[str, float]
    """The mean of each column of values."""
    integral: float | None
    """That of the first column, which the next five also describe."""
    interval: tuple[float, float] | None
    """On a box: the 95% interval of the mean."""
    sensitivity: dict[str, float] | None
    """On a box: each input's share of the variance, with all its interactions."""
    deviation: float | None
    """On a box: the standard deviation of the output."""
    quantiles: list[dict[str, Any]] | None
    """For each level that was asked for: `level`, `value` and `interval`."""
    above: dict[str, Any] | None
    """The `threshold`, the `probability` of a value above it, and its `interval`."""
    error_bound: float | None
    """In a fixed space: the worst-case error, to be multiplied by the integrand's norm."""

    def __init__(
        self,
        outcome: Outcome,
        summary: str,
        provenance: Mapping[str, object],
        inputs: Sequence[Path],
    ) -> None:
        super().__init__(provenance, inputs)
        self._outcome, self._summary = outcome, summary
        document = self.to_dict()
        self.integrals = outcome.integrals
        self.integral = next(iter(outcome.integrals.values()), None)
        self.interval = tuple(document["interval"]) if "interval" in document else None
        self.sensitivity = document.get("sensitivity")
        self.deviation = document.get("deviation")
        self.quantiles, self.above = document.get("quantiles"), document.get("above")
        self.error_bound = document.get("error_bound")

    def __repr__(self) -> str:
        return f"<QuadratureResult of {self._outcome.document.get('k')} nodes; integrals: {self.integrals}>"

    def __str__(self) -> str:
        return self._summary

    @property
    def rule(self) -> pandas.DataFrame | None:
        """A row for each node, with its weight. Of a comparison, the best rule of the largest size."""
        return _frame(self._outcome.rule)

    @property
    def convergence(self) -> pandas.DataFrame | None:
        """Of several sizes or methods, the squared worst-case errors of each."""
        return _frame(self._outcome.convergence)

    @property
    def interpolant(self) -> pandas.DataFrame | None:
        """The points of `at`, each with its `value` and `error_bound`. A box keeps their other columns."""
        return _frame(self._outcome.interpolant)

    def _document(self) -> Mapping[str, object]:
        return self._outcome.document

    def _write_files(self, folder: Path) -> None:
        outcome = self._outcome
        _write_table(folder / "rule.csv", outcome.rule)
        _write_table(folder / "convergence.csv", outcome.convergence)
        _write_table(folder / _INTERPOLANT, outcome.interpolant)
        for draw in self._outcome.plots:
            draw(folder)


@public
def quadrature(
    range: Ranges | None = None,
    k: int | str | Iterable[int] | None = None,
    *,
    method: Names | None = None,
    draws: int | None = None,
    nodes: Data = None,
    values: Any = None,
    add: int | None = None,
    at: Data = None,
    quantiles: float | str | Iterable[float] | None = None,
    above: float | None = None,
    space: Literal["sobolev", "korobov", "gaussian"] | None = None,
    order: int | None = None,
    dim: int | None = None,
    lengthscale: float | None = None,
    measure_std: float | None = None,
    eigenfunction: int | None = None,
    seed: int = 0,
    output: FilePath | None = None,
    threads: int | None = None,
    config: Config = None,
    **reading: Unpack[Reading],
) -> QuadratureResult:
    """Choose where to run a costly simulation, then get its mean and tails with errors.

    Give each input a range and ask for `k` nodes. Run the simulation at the rows of the result's `rule`,
    and call again with `nodes` and `values`.

    Args:
        range: Up to 32 inputs by name, each `(low, high)`, `("log", low, high)`,
            `("normal", mean, deviation)` or a frozen law such as `scipy.stats.lognorm(0.2, scale=1000)`. The
            command's texts do too, as in `["load=800:1200", "n=randint:low=1,high=11"]`.
        k: How many new nodes: up to 2048 on a box, else 4096. A list gives a comparison.
        method: On a box "sobol" (the default), "dpp", "sobol-mean" or "monte-carlo". In a space "dpp" (the
            default), "iid", "grid" or "monte-carlo". A list gives a comparison.
        draws: Keep the best of this many rules: 1 by default, and 20 in a comparison.
        nodes: A table with a column for each input, or x1 to xD in a space: in memory, as a path or as a
            list of paths. An array has a row for each node, and the inputs in order.
        values: What to integrate: a column of `nodes`, or an array with a value for each node. On a box,
            also a list of columns or a dict of arrays.
        add: On a box, propose this many further nodes, as the last rows of `rule`.
        at: Interpolate the values at these points, given as one table or array of nodes is.
        quantiles: On a box, also find the quantiles of the values at these levels, such as `[0.5, 0.99]`.
        above: On a box, also find the probability that a value is above this threshold.
        space: Instead of `range`, for a worst-case error: "sobolev" (periodic on the unit interval),
            "korobov" (periodic on the unit cube) or "gaussian" (smooth, with normal inputs).
        order: The derivatives that a periodic function has. 1 by default.
        dim: The number of inputs in a space. By default 1, or that of `nodes`.
        lengthscale: For "gaussian", the distance over which the function varies. 1 by default.
        measure_std: For "gaussian", the standard deviation of each input. 1 by default.
        eigenfunction: In a space, weight the integral by this eigenfunction of the kernel, counted from 1.
        seed: Of every random choice.
        output: Also save the report, the tables and the plots to this folder. The text "-" writes one
            table to standard output instead, as the command does without a folder.
        threads: The most threads to use.
        config: A TOML file of options, or a list of them. Arguments override it.
        **reading: How to read `nodes` and `at`, such as `decimal="comma"`.
    """
    thread_count(threads)
    caller, ranges = listener(), range_texts(range)
    given = node_inputs(nodes, values, at, ranges, read_options(**reading))
    request = Request(
        ranges=ranges,
        space=SpaceOptions(order, dim, lengthscale, measure_std, eigenfunction, space),
        k=None if k is None else ",".join(texts(k)),
        method=None if method is None else ",".join(texts(method)),
        draws=draws,
        has_nodes=given.nodes is not None,
        values=given.values,
        add=add,
        has_points=given.points is not None,
        quantiles=None if quantiles is None else ",".join(texts(quantiles)),
        above=above,
        seed=seed,
    )
    is_streamed = output == "-"
    if is_streamed and request.add and request.has_points:
        raise InputError("--add and --at each write a table.", "Pass `-o DIR` to get both.")
    folder = None if output is None or is_streamed else Path(output)
    interpolant = FrameWriter() if request.has_points and caller.keeps_result and not is_streamed else None
    summary: list[str] = []

    def say(text: str) -> None:
        summary.append(text)
        caller.show_summary(text)

    with optional_folder(folder, given.paths) as staging:

        def interpolant_writer() -> AbstractContextManager[TableWriter]:
            if interpolant is not None:
                return nullcontext(interpolant)
            return table_writer(None if staging is None else staging / _INTERPOLANT)

        channels = Channels(say, caller.note, caller.warn, caller.progress, interpolant_writer, is_streamed)
        outcome = _run(request, given.nodes, given.points, channels)
        if interpolant is not None:
            outcome.interpolant = interpolant.columns()
        origin = provenance(_recorded(caller.options, request), outcome.input_sha256)
        result = QuadratureResult(outcome, "\n".join(summary), origin, given.paths)
        write_folder(result, staging)
    if is_streamed and (request.add or not outcome.integrals):
        _write_table(None, outcome.convergence or outcome.rule)
    return result


def _run(request: Request, nodes: Opening | None, points: Opening | None, channels: Channels) -> Outcome:
    if not request.ranges:
        if nodes is None:
            return tasks.propose_nodes(request, channels)
        return tasks.use_nodes(request, nodes, points, channels)
    from binarsity_cli.kernel_quadrature.box import tasks as box_tasks

    with one_blas_thread():
        if nodes is None:
            return box_tasks.propose_nodes(request, channels)
        return box_tasks.use_nodes(request, nodes, points, channels)


def _recorded(options: Mapping[str, object], request: Request) -> dict[str, object]:
    """For the provenance. One file of nodes, and the one column of a space, are not lists there."""
    recorded = {**options, "range": request.ranges or options["range"], "nodes": options["nodes"] or None}
    files = recorded["nodes"]
    if isinstance(files, list) and len(files) == 1:
        recorded["nodes"] = files[0]
    if not request.ranges:
        recorded["values"] = next(iter(request.values), None)
    recorded["quantiles"] = request.quantiles
    return recorded


def _write_table(path: Path | None, columns: Columns | None) -> None:
    if columns is not None:
        with table_writer(path) as writer:
            writer.write(columns)


def _frame(columns: Columns | None) -> pandas.DataFrame | None:
    if columns is None:
        return None
    table = FrameWriter()
    table.write(columns)
    return table.frame(None).copy()
