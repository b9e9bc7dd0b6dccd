"""TABLE MODEL WORKERS: the default fit on a running cluster of one-thread workers, timed and then metered.

Traffic is what crosses the loopback interface, so a message relayed by the scheduler counts twice.
"""

import json
import statistics
import subprocess
import sys
import time
from unittest import mock

import distributed
import psutil

from binarsity_cli.cli.main import run
from binarsity_cli.glm.problem import Problem


def loopback_bytes():
    return sum(
        card.bytes_sent for name, card in psutil.net_io_counters(pernic=True).items() if name[:2] == "lo"
    )


def main(table, model, workers):
    quiet = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with distributed.LocalCluster(
        n_workers=int(workers), threads_per_worker=1, host="127.0.0.1", **quiet
    ) as cluster:
        arguments = ["fit", table, "--target", "y", "-o", model, "--quiet", "--threads", workers]
        arguments += ["--scheduler", cluster.scheduler_address]
        timings = []
        for _ in range(3):
            start = time.perf_counter()
            subprocess.run([sys.executable, "-m", "binarsity_cli", *arguments], check=True)
            timings.append(time.perf_counter() - start)
        steps, evaluate = [], Problem.evaluate

        def metered(problem, coefficients):
            before = loopback_bytes()
            point = evaluate(problem, coefficients)
            steps.append(loopback_bytes() - before)
            return point

        first = loopback_bytes()
        with mock.patch.object(Problem, "evaluate", metered):
            assert run(arguments) == 0
        total = loopback_bytes() - first
    return {
        "seconds": min(timings),
        "steps": len(steps),
        "step_bytes": statistics.median(steps),
        "bytes": total,
    }


if __name__ == "__main__":
    print(json.dumps(main(*sys.argv[1:])))
