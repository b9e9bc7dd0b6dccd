"""`fit`."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Number
from pathlib import Path
from typing import Any, Literal, Unpack

import numpy as np

from binarsity_cli.api.conventions import Config, FilePath, Reading, listener, public
from binarsity_cli.api.fit_settings import fit_settings, memory_bytes
from binarsity_cli.api.inputs import (
    Column,
    Data,
    Names,
    columns_of,
    is_path,
    opened,
    optional_file,
    paths_among,
    texts,
    thread_count,
)
from binarsity_cli.api.model import Model
from binarsity_cli.api.reading import read_options
from binarsity_cli.api.roles import column_name, joined
from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.model.fitted.model_file import model_bytes
from binarsity_cli.model.training.data import Resources
from binarsity_cli.model.training.settings import DEFAULT_BINS, PenaltyName, SolverName
from binarsity_cli.model.training.train import train
from binarsity_cli.parallel.cluster import connect
from binarsity_cli.tables.delimited.decoding import read_names

_ROLES = ("target", "weight", "count", "exposure", "offset", "event", "strata", "group", "time")
Splits = Iterable[tuple[Any, Any]]


@public
def fit(
    data: Data,
    target: Column = None,
    *,
    family: str | None = None,
    positive: object = None,
    power: float | None = None,
    weight: Column = None,
    count: Column = None,
    exposure: Column = None,
    offset: Column = None,
    event: Column = None,
    strata: Column = None,
    columns: Names | None = None,
    columns_from: FilePath | None = None,
    exclude: Names = (),
    keep_identifiers: bool = False,
    max_steps: int | Literal["cv"] | None = None,
    max_bins: int | None = None,
    min_share: float | None = None,
    min_events: int | None = None,
    depth: int | None = None,
    interact: Names | Iterable[Names] = (),
    shape: Literal["ramps", "steps"] | None = None,
    linear: Names = (),
    bins: int = DEFAULT_BINS,
    bins_from: Model | FilePath | None = None,
    order: Mapping[str, Iterable[Any]] | Names | None = None,
    increasing: Names = (),
    decreasing: Names = (),
    monotone: Literal["auto", "none"] | None = None,
    unpenalized: Names = (),
    special: Mapping[str, Iterable[Any]] | Names | None = None,
    cuts: Mapping[str, Iterable[Any]] | Names | None = None,
    strength: str | float = "cv",
    folds: int | Splits | None = None,
    group: Column = None,
    time: Column = None,
    bootstrap: int | None = None,
    seed: int = 0,
    penalty: PenaltyName | None = None,
    confidence: float | None = None,
    sigma: float | None = None,
    solver: SolverName = "newton",
    radius: float | None = None,
    max_iterations: int | None = None,
    output: FilePath | None = None,
    memory: str | int | None = None,
    scheduler: str | None = None,
    threads: int | None = None,
    config: Config = None,
    **reading: Unpack[Reading],
) -> Model:
    """Fit a model with a few readable steps for each column of a table.

    The target, weight, count, exposure, offset, event, strata, group and time each name a column, or give
    one value for each row. Bad input raises `InputError`.

    Args:
        data: A data frame, an Arrow table, a dict of columns, a list of records, a 2-D array, or the path
            of a table.
        target: What to predict; for survival, the time.
        family: "gaussian", "logistic", "poisson", "gamma", "tweedie", "multinomial" or "cox". By default
            logistic for two values, multinomial for more labels, cox with an event, and else gaussian.
        positive: The label whose probability is predicted, or that of the event.
        power: The Tweedie power, between 1 and 2; 1.5 by default.
        weight: The row is one case that matters this much.
        count: The row stands for this many identical cases.
        exposure: Multiplies the prediction, as years insured do claims.
        offset: An existing score to add to, such as log odds.
        event: For survival, whether the target's time ended in the event.
        strata: For survival, each value has a baseline hazard of its own.
        columns: The only columns to use.
        columns_from: A file that names them, one a line.
        exclude: Columns to leave out.
        keep_identifiers: Keep keys as features, and levels that few rows hold.
        max_steps: The best model with at most this many steps; "cv" takes the smallest that is about as
            good as any.
        max_bins: The most bins a column, missing and special ones aside.
        min_share: Each bin holds at least this share of the rows.
        min_events: Each bin holds at least this many positive labels or claims.
        depth: Find rules over up to this many columns at once: 1, 2 or 3.
        interact: Allow rules over these sets of columns alone, such as [("age", "region")].
        shape: "ramps" lets an effect run along straight lines as well as jump, and "steps" only jump. By
            default ramps, but steps in a small model.
        linear: Columns that stay in as one line each, unshrunk.
        bins: Bins of a numeric column before any are merged.
        bins_from: Fit the bins of this model, or model file, without a penalty, and give standard errors.
        order: The levels of text columns from first to last, such as {"grade": ["A", "B", "C"]}, so that only
            neighbours fuse. An ordered categorical needs none, and an empty list sets its order aside.
        increasing: Columns whose effect may only rise.
        decreasing: Columns whose effect may only fall.
        monotone: "auto" lets each other ordered column only rise or only fall, as fits best.
        unpenalized: Columns that stay in, unshrunk, with all their bins.
        special: Codes that get their own bins, such as {"balance": [-999]}.
        cuts: Cuts such as {"age": [18, 25, 65]}: forced in a small model or an unpenalized column, and
            else candidates.
        strength: The penalty's lambda: a number, "cv", "cv-1se" or "theory".
        folds: The number of cross-validation folds, or a list of (training rows, held-out rows).
        group: Rows with the same value stay in one fold.
        time: Judge each fold on rows that are later, by these dates or numbers, than all it was fitted on.
        bootstrap: Also fit this many resamples of the cases, to see which columns and cuts come back.
        seed: Seed of every random choice.
        penalty: "centered" (the default), or "btv" for the published estimator.
        confidence: For the strength "theory": a larger one makes its bound surer; 3 by default.
        sigma: For the strength "theory": the noise's standard deviation.
        solver: "newton", or "fista", which is slower and takes `radius`.
        radius: For fista, the largest norm of the bins' effects.
        max_iterations: Give up the final fit after this many.
        output: Also save the model here.
        memory: Keep this much of the binned table in memory, such as "500MB", and the rest in a file.
        scheduler: Run on Dask, from Parquet: a scheduler's address, a scheduler file, or "local".
        threads: The most threads to use; all by default.
        config: A TOML file of options, or a list of them. Arguments override it.
        **reading: How to read `data`, such as `date_order="dmy"` or `categorical=["postcode"]`.
    """
    arguments = dict(locals())
    caller, options, n_threads = listener(), read_options(**reading), thread_count(threads)
    if memory is not None and scheduler is not None:
        remedy = "Set the workers' memory limit in Dask instead."
        raise InputError("--memory does not go with --scheduler.", remedy)
    if columns is not None:
        if columns_from is not None:
            raise InputError("`columns` does not go with --columns-from.", "Leave out one of them.")
        caller.arguments = {**caller.arguments, "--columns-from": "columns"}
    elif columns_from is not None:
        arguments["columns"] = read_names(Path(columns_from))
    inputs = paths_among(data, columns_from, bins_from)
    data, role_names = _with_roles(data, arguments)
    has_splits = not (folds is None or isinstance(folds, Number | str))
    settings = fit_settings(arguments | role_names | ({"folds": None} if has_splits else {}))
    if has_splits:
        settings = replace(settings, splits=_row_numbers(arguments["folds"], data))
        options = replace(options, keep_totals=True)  # The splits number every row that the caller passed.
    if bins_from is None:  # Otherwise the model has yet to complete them.
        settings.check()
    budget, findings = memory_bytes(memory), list[str]()
    with (
        optional_file(output, inputs, "json") as file,
        opened(data, options) as table,
        connect(scheduler, n_threads) as client,
        caller.progress() as progress,
    ):
        resources = Resources(n_threads, budget, client, caller.note, progress, findings.append)
        model = Model(train(table, settings, resources))
        if file is not None:
            file.write(model_bytes(model.fitted))
    caller.show_summary(model.summary())
    for message in findings:  # After the summary, which would scroll them away.
        caller.warn(message)
    if not model.converged:
        certificate = model.fitted.fit.certificate
        caller.warn(
            f"the solver did not converge: its certificate is {certificate.value:.2g}, above "
            f'{certificate.tolerance:g}. The model has "converged": false. '
            "Raise --lambda or --max-iterations."
        )
    return model


def _with_roles(data: Data, arguments: Mapping[str, Any]) -> tuple[Data, dict[str, str | None]]:
    """The data with a column for each role that was passed as an array, and each role's column."""
    if arguments["target"] is None:
        raise InputError("it is None.", "Pass a column's name, or one value for each row.", "target")
    given = {role: arguments[role] for role in _ROLES if arguments[role] is not None}
    named = {role: column_name(values) for role, values in given.items()}
    wanted_names: dict[str, str] = {}
    for role, values in given.items():
        if named[role] is not None:
            continue
        series_name = getattr(values, "name", None)
        is_free = isinstance(series_name, str) and series_name not in ("", *given, *wanted_names.values())
        wanted_names[role] = str(series_name) if is_free else role
        if role == "target" and not is_path(data):
            _refuse_leak(data, series_name, arguments)
    data, names = joined(data, {name: given[role] for role, name in wanted_names.items()}, replace=False)
    return data, named | {role: names[name] for role, name in wanted_names.items()}


def _refuse_leak(data: Data, name: object, arguments: Mapping[str, Any]) -> None:
    """`fit(frame, frame["y"])` would predict y from itself."""
    is_chosen = arguments["columns"] is None or name in texts(arguments["columns"])
    is_used = is_chosen and name not in texts(arguments["exclude"])
    if isinstance(name, str) and is_used and name in list(getattr(data, "columns", ())):
        cause = f"the target {quoted(name)} is also a column of the data."
        raise InputError(cause, f"Pass the name {quoted(name)} as the target, or drop that column.")


def _row_numbers(splits: Splits, data: Data) -> list[tuple[Any, Any]]:
    """Each side of a split may be a mask or a list of positions."""
    if is_path(data):
        raise InputError("a file cannot be combined with splits.", "Pass a number of folds.", "--folds")
    rows = np.arange(len(next(iter(columns_of(data).values()))))
    try:
        numbered = [(rows[training], rows[held_out]) for training, held_out in splits]
    except (IndexError, TypeError, ValueError) as error:
        remedy = f"Pass pairs of training and held-out rows, as masks or as positions below {len(rows):,}."
        raise InputError("these are not splits of the rows.", remedy, "--folds") from error
    if not numbered:
        raise InputError("it gives no split.", "Pass a list: a generator can be read only once.", "--folds")
    return numbered
