"""TABLE MODEL ROUNDS: the default fit on running clusters of one and two workers, timed and then metered.

Traffic is what crosses the loopback interface, so a message relayed by the scheduler counts twice.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from unittest import mock

import distributed
import psutil

from binarsity_cli.cli.main import run
from binarsity_cli.model.solver.problem import Problem


def loopback_bytes():
    return sum(
        card.bytes_sent for name, card in psutil.net_io_counters(pernic=True).items() if name[:2] == "lo"
    )


def cluster(workers):
    no_pages = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    return distributed.LocalCluster(n_workers=workers, threads_per_worker=1, host="127.0.0.1", **no_pages)


def main(table, model, rounds):
    environment = dict(os.environ)  # Starting a cluster adds settings that are meant for its workers.

    def command(own):
        where = ["--threads", str(len(own.workers)), "--scheduler", own.scheduler_address]
        return ["fit", table, "--target", "y", "-o", model, "--quiet", *where]

    def seconds(workers):
        """One cluster at a time, since an idle one would take its share of the cores from a full one."""
        with cluster(workers) as own:
            start = time.perf_counter()
            subprocess.run(
                [sys.executable, "-m", "binarsity_cli", *command(own)], check=True, env=environment
            )
            return time.perf_counter() - start

    timings = [list(map(seconds, (1, 2))) for _ in range(int(rounds))]
    with cluster(2) as two:
        steps, evaluate = [], Problem.evaluate

        def metered(problem, coefficients):
            before = loopback_bytes()
            point = evaluate(problem, coefficients)
            steps.append(loopback_bytes() - before)
            return point

        first = loopback_bytes()
        with mock.patch.object(Problem, "evaluate", metered):
            assert run(command(two)) == 0
        total = loopback_bytes() - first
    return {
        "seconds": list(map(statistics.median, zip(*timings, strict=True))),
        "steps": len(steps),
        "step_bytes": statistics.median(steps),
        "bytes": total,
    }


if __name__ == "__main__":
    print(json.dumps(main(*sys.argv[1:])))
