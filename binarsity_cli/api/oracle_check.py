"""`oracle_check`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack

from binarsity_cli.api.conventions import Config, FilePath, Reading, listener, public
from binarsity_cli.api.folders import FolderReport, optional_path, write_folder
from binarsity_cli.api.inputs import Data, Names, paths_among, thread_count
from binarsity_cli.api.oracle_subjects import SUBJECTS, Subject
from binarsity_cli.api.reading import read_options
from binarsity_cli.base.errors import InputError
from binarsity_cli.base.refusals import require_choice, require_seed
from binarsity_cli.oracle.report.checks import Report, checks_document, checks_table, conclusion
from binarsity_cli.oracle.workers import Workers
from binarsity_cli.output.documents import provenance
from binarsity_cli.output.files import optional_folder
from binarsity_cli.parallel.blas import one_blas_thread
from binarsity_cli.parallel.cluster import connect
from binarsity_cli.tables.options import ReadOptions

if TYPE_CHECKING:
    import pandas

_SUBJECT_OPTIONS = list(dict.fromkeys(field.name for kind in SUBJECTS.values() for field in fields(kind)))


class OracleReport(FolderReport):
    """The verdicts of `oracle_check`. Printing it gives the command's table."""

    violated: bool
    """Whether any check is violated. The command then exits with status 1."""
    conclusion: str
    """How many checks hold, are undecided and are violated."""

    def __init__(self, report: Report, provenance: Mapping[str, object], inputs: Sequence[Path]) -> None:
        super().__init__(provenance, inputs)
        self._report = report
        self.violated, self.conclusion = report.violated, conclusion(report)

    def __repr__(self) -> str:
        return f"<OracleReport: {self.conclusion}>"

    def __str__(self) -> str:
        return checks_table(self._report)

    @property
    def checks(self) -> pandas.DataFrame:
        """A row for each claim `left <= right`, with its verdict and its evidence."""
        import pandas

        return pandas.DataFrame(self._document()["checks"])

    def _document(self) -> Mapping[str, Any]:
        return checks_document(self._report)

    def _write_files(self, folder: Path) -> None:
        for name, draw in self._report.plots.items():
            draw(folder / name)


@public
def oracle_check(
    subject: Literal["least-squares", "logistic", "columns", "quadrature"],
    data: Data = None,
    *,
    rows: int | None = None,
    features: int | None = None,
    bins: int | None = None,
    jumps: int | None = None,
    jump_size: float | None = None,
    level: float | None = None,
    noise: float | None = None,
    radius: float | None = None,
    confidence: float | None = None,
    replicates: int | None = None,
    sizes: int | str | Iterable[int] | None = None,
    widths: int | str | Iterable[int] | None = None,
    exclude: Names | None = None,
    k: int | str | Iterable[int] | None = None,
    draws: int | None = None,
    samples: int | None = None,
    center: bool = False,
    standardize: bool = False,
    impute: Literal["mean"] | None = None,
    variable: str | None = None,
    space: Literal["sobolev", "korobov", "gaussian"] | None = None,
    order: int | None = None,
    dim: int | None = None,
    lengthscale: float | None = None,
    measure_std: float | None = None,
    eigenfunction: int | None = None,
    impostor: Literal["zero", "algorithm-2", "uniform", "equal-weights"] | None = None,
    seed: int = 0,
    output: FilePath | None = None,
    scheduler: FilePath | None = None,
    threads: int | None = None,
    config: Config = None,
    **reading: Unpack[Reading],
) -> OracleReport:
    """Test the mathematical guarantees of a method on numbers.

    An option of another subject is refused. "Regressions" are "least-squares" and "logistic".

    Args:
        subject: "least-squares", "logistic", "columns" or "quadrature".
        data: For the regressions, a table whose columns to use; the target is still simulated. For
            "columns", a table or a matrix in place of the small test matrices. In memory or as a path.
        rows: Regressions: rows to fit. 2000, or all of `data`.
        features: Regressions: columns, which may far exceed the rows. 10 by default.
        bins: Regressions: bins in each column. 10 by default.
        jumps: Regressions: steps in the true model. 3 by default.
        jump_size: Regressions: the height of each step; their signs alternate. 2 by default.
        level: Regressions: the true score before any step. One jump, or minus half of one for "logistic".
        noise: "least-squares": the noise's standard deviation. 1 by default.
        radius: "logistic": the largest norm of the fitted coefficients. Twice the truth's by default.
        confidence: Regressions: a bound may fail with a probability of about exp(-confidence). 3 by default.
        replicates: Regressions: fits, each with new noise. 100 by default.
        sizes: Regressions: rows at which to measure the error. By default, doublings around `rows`.
        widths: Regressions: other numbers of columns at which to measure the error, with `rows` rows.
        exclude: Columns of `data` to leave out.
        k: "columns": how many to choose, 3 or fewer by default. "quadrature": numbers of nodes, [5, 10, 20].
        draws: "columns": subsets from each sampler, 100. "quadrature": sets of nodes at each size, 120.
        samples: "columns": independent draws in a subset. 10 k, unless the matrix is small.
        center: "columns": subtract each column's mean first.
        standardize: "columns": centre each column and scale it to unit variance.
        impute: "columns": "mean" estimates missing and infinite cells from the rest of their row.
        variable: "columns": the matrix in a .mat or .npz file; X by default.
        space: "quadrature": check "sobolev", "korobov" or "gaussian" alone, and not six spaces.
        order: With a periodic `space`: the derivatives that a function has. 1 by default.
        dim: With `space`: the number of inputs. 1 by default.
        lengthscale: With `space="gaussian"`: the distance over which a function varies. 1 by default.
        measure_std: With `space="gaussian"`: the standard deviation of each input. 1 by default.
        eigenfunction: With `space`: weight the integral by this eigenfunction of the kernel, from 1.
        impostor: A wrong method to put in place of the right one, to see the checks catch it: "zero" or
            "algorithm-2" for the regressions, "uniform" for "columns", "equal-weights" for "quadrature".
        seed: Of every random choice.
        output: Also save the report and the plots to this folder.
        scheduler: Run on Dask: a scheduler's address, a scheduler file, or "local".
        threads: The most threads to use.
        config: A TOML file of options, or a list of them. Arguments override it.
        **reading: How to read `data`, such as `missing=-999`.
    """
    study = _subject(subject, locals())
    require_seed(seed)
    study.validate()
    caller, threads, how_to_read = listener(), thread_count(threads), read_options(**reading)
    if data is None and how_to_read != ReadOptions():
        raise InputError(
            "a flag for reading DATA was given without DATA.", "Pass DATA, or leave the flag out."
        )
    inputs = paths_among(data)
    with optional_folder(optional_path(output), inputs) as staging:
        with (
            connect(None if scheduler is None else str(scheduler), threads) as client,
            caller.progress() as advance,
            one_blas_thread(),
        ):
            report = study.examine(how_to_read, Workers(threads, client, advance))
        origin = provenance({"subject": subject} | _recorded(caller.options, study), report.input_sha256)
        result = OracleReport(report, origin, inputs)
        write_folder(result, staging)
    return result


def _subject(name: str, arguments: Mapping[str, Any]) -> Subject:
    """The subject with the arguments that were given, and its own defaults for the others."""
    require_choice("subject", str(name), SUBJECTS)
    accepted = [field.name for field in fields(SUBJECTS[name])]
    given = {}
    for option in _SUBJECT_OPTIONS:
        if arguments[option] is None or arguments[option] is False:
            continue
        if option not in accepted:
            flag = {"k": "-k"}.get(option, "--" + option.replace("_", "-"))
            raise InputError(f"{flag} does not apply to the subject {name}.", "Leave it out.")
        given[option] = arguments[option]
    return SUBJECTS[name](**given)


def _recorded(options: Mapping[str, object], study: Subject) -> dict[str, object]:
    """The caller's options, without those of other subjects, and with this subject's defaults."""
    recorded = {}
    for flag, value in options.items():
        name = flag.replace("-", "_")
        if name not in _SUBJECT_OPTIONS:
            recorded[flag] = value
        elif hasattr(study, name):
            recorded[flag] = getattr(study, name) if value is None else value
    return recorded
