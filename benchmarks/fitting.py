"""The solver against adelie and tick, and the command's start-up."""

import json
import sys
from collections.abc import Iterator

from benchmarks.floors import at_most, time_ratio
from benchmarks.harness import Bench, Result
from benchmarks.public import synthetic

_HEAVY = ("pandas", "scipy", "pyarrow", "matplotlib")
_IMPORTS_OF_HELP = """
import json, sys
from binarsity_cli.cli.main import run
run(["--help"])
print(json.dumps(list(sys.modules)))
"""


def measure(bench: Bench) -> Iterator[Result]:
    tall, wide = synthetic(bench, 50_000, 20), synthetic(bench, 200, 5000, "gaussian")
    yield from path_beside_adelie(
        bench, "Logistic path, 50,000 x 20, 50 bins, to 1/1000", (tall, "logistic", 50, 0.001)
    )
    yield from path_beside_adelie(
        bench, "Least-squares path, 200 x 5,000, 10 bins, to 1/20", (wide, "gaussian", 10, 0.05)
    )
    job = "benchmarks.jobs.fit_path", "tick", tall, "logistic", 50, 0.001, bench.threads
    tick = json.loads(bench.run(bench.tick_python, "-m", *job).stdout.splitlines()[-1])
    yield Result(
        "tick on the logistic table, for one lambda from the middle of the path", f"{tick['seconds']:.1f} s"
    )
    loaded = json.loads(bench.run(sys.executable, "-c", _IMPORTS_OF_HELP).stdout.splitlines()[-1])
    heavy = [name for name in _HEAVY if name in loaded]
    yield Result(
        "`binarsity --help`",
        f"imports {', '.join(heavy) or 'none'} of {', '.join(_HEAVY)}",
        [at_most(len(heavy), 0, "heavy imports")],
    )


def path_beside_adelie(bench: Bench, work: str, problem: tuple[object, ...]) -> Iterator[Result]:
    ours = bench.job("fit_path", "ours", *problem, bench.threads)
    # adelie's threads do not always pay, so it gets the better of one and all.
    runs = [bench.job("fit_path", "adelie", *problem, count, peer=True) for count in {1, bench.threads}]
    peer = min(runs, key=lambda run: run["seconds"])
    ratio = peer["seconds"] / ours["seconds"]
    yield Result(
        work,
        f"{ours['seconds']:.2f} s; adelie {peer['seconds']:.2f} s: {ratio:.1f} times faster",
        [time_ratio(1, ratio)],
    )
    excess = [own / other - 1 for own, other in zip(ours["objectives"], peer["objectives"], strict=True)]
    yield Result(
        f"The objective of the {problem[1]} path relative to adelie's, over the 50 lambdas",
        f"from {min(excess):+.1e} to {max(excess):+.1e}",
        [at_most(max(excess), 1e-9, "excess")],
    )
