"""Run benchmark suites and print their results as Markdown tables."""

import argparse
import importlib
import sys
from pathlib import Path

from benchmarks.harness import ROOT, Bench
from binarsity_cli.parallel.threads import default_threads

SUITES = (
    "ebm",
    "league",
    "ordinary",
    "steps",
    "fitting",
    "reading",
    "columns",
    "panels",
    "panel_aims",
    "wide",
    "quadrature",
    "box",
    "box_tails",
    "box_speed",
    "reports",
    "record",
    "scale",
    "rules",
    "rules_ebm",
    "rules_scale",
    "families",
    "awkward",
)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", default=SUITES, metavar="SUITE", help=", ".join(SUITES))
    parser.add_argument("--threads", type=int, default=default_threads())
    parser.add_argument("--peer-python", type=Path, default=ROOT / ".venv-peers/bin/python")
    parser.add_argument("--tick-python", type=Path, default=ROOT / ".venv-tick/bin/python")
    parser.add_argument("--data", type=Path, default=ROOT / "data")
    parser.add_argument("--scratch", type=Path, default=ROOT / "build/bench")
    options = parser.parse_args()
    options.scratch.mkdir(parents=True, exist_ok=True)
    bench = Bench(
        options.threads,
        options.peer_python.absolute(),
        options.tick_python.absolute(),
        options.data.resolve(),
        options.scratch.resolve(),
    )
    missed = False
    for suite in options.suites:
        print(f"\n### {suite}\n\n| Work | Measured | Target | Met |\n|---|---|---|---|", flush=True)
        for result in importlib.import_module(f"benchmarks.{suite}").measure(bench):
            verdict = "" if result.met is None else "yes" if result.met else "**no**"
            print(f"| {result.work} | {result.measured} | {result.target} | {verdict} |", flush=True)
            missed |= result.met is not None and not result.met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
