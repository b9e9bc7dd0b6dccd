"""The public tables and their split."""

from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness import Bench


@dataclass(frozen=True)
class Public:
    file: str
    target: str
    family: str
    exposure: str = ""
    exclude: str = ""

    @property
    def name(self) -> str:
        return Path(self.file).stem

    @property
    def flags(self) -> list[str]:
        """What a user must pass to `fit`; everything else is a default."""
        flags = {"--target": self.target, "--exposure": self.exposure, "--exclude": self.exclude}
        flags["--family"] = "" if self.family in ("gaussian", "logistic") else self.family
        return [part for flag, value in flags.items() if value for part in (flag, value)]

    def split(self, bench: Bench) -> tuple[Path, Path] | None:
        """Training and test files, or None if the table is absent."""
        source = bench.find(self.file)
        if source is None:
            return None
        train, test = bench.job("fit_split", source, bench.scratch)
        return Path(train), Path(test)


TABLES = (
    Public("adult.parquet", "over_50k", "logistic"),
    Public("hmeq.csv", "BAD", "logistic"),
    Public("german_credit.parquet", "bad", "logistic"),
    Public("ionosphere.parquet", "bad", "logistic"),
    Public("housing.csv", "median_house_value", "gaussian"),
    Public("bemtpl97.parquet", "nclaims", "poisson", exposure="expo", exclude="amount"),
    Public("aus_bi_severity.parquet", "AggClaim", "gamma"),
)


def synthetic(
    bench: Bench, rows: int, columns: int, family: str = "logistic", parts: int = 1, pairs: bool = False
) -> Path:
    """A generated table with the target `y`, kept in the scratch folder."""
    name = f"{family}-{rows}x{columns}" + ("-pairs" if pairs else "")
    path = bench.scratch / (name + (f"-{parts}-parts" if parts > 1 else ".parquet"))
    return Path(bench.job("synthetic", path, rows, columns, family, parts, int(pairs)))
