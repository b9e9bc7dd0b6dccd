"""What every suite shares: timing, peak memory, the peers' environment and the result row.

A suite is a module with `measure(bench) -> Iterator[Result]`. Each timing runs in its own process, with the
same thread count for us and for the peer.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.floors import Figure

ROOT = Path(__file__).parent.parent


@dataclass(frozen=True)
class Result:
    work: str
    measured: str
    """Our figure, the peer's and their ratio, in words."""
    figures: Sequence[Figure] = ()
    """Those that have a floor. A row without any is only reported."""


@dataclass(frozen=True)
class Usage:
    seconds: float
    peak_mb: float
    stdout: str
    cpu_seconds: float


@dataclass(frozen=True)
class Bench:
    threads: int
    peer_python: Path
    tick_python: Path
    data: Path
    """Folder searched recursively for the public data sets."""
    scratch: Path
    """Folder for generated tables and outputs."""

    def find(self, name: str) -> Path | None:
        return next(self.data.rglob(name), None)

    def run(self, *command: object, threads: int | None = None) -> Usage:
        """Wall time and peak resident memory of a whole process."""
        count = str(threads or self.threads)
        limits = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), count)
        start = time.perf_counter()
        with subprocess.Popen(
            [str(part) for part in command],
            cwd=ROOT,
            env=os.environ | limits,
            stdout=subprocess.PIPE,
            text=True,
        ) as process:
            assert process.stdout is not None
            stdout = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, process.args)
        # A child's peak starts from this process's, so suites generate large data in a child too.
        peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Usage(time.perf_counter() - start, peak_bytes / 1e6, stdout, usage.ru_utime + usage.ru_stime)

    def binarsity(self, *arguments: object, threads: int | None = None, repeats: int = 1) -> Usage:
        """The fastest of `repeats` runs of the whole command."""
        command = (
            sys.executable,
            "-m",
            "binarsity_cli",
            *arguments,
            "--quiet",
            "--threads",
            threads or self.threads,
        )
        return min(
            (self.run(*command, threads=threads) for _ in range(repeats)), key=lambda usage: usage.seconds
        )

    def job(self, module: str, *arguments: object, peer: bool = False) -> Any:
        """Run a module of `jobs`, in the peers' environment if asked, and parse its last line as JSON."""
        python = self.peer_python if peer else sys.executable
        return json.loads(
            self.run(python, "-m", f"benchmarks.jobs.{module}", *arguments).stdout.splitlines()[-1]
        )
