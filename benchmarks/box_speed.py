"""The time to fit a box's kernel, against scikit-learn's Gaussian process with a length for each input."""

from collections.abc import Iterator
from statistics import fmean, geometric_mean

from benchmarks.floors import time_ratio
from benchmarks.harness import Bench, Result


def measure(bench: Bench) -> Iterator[Result]:
    seconds = bench.job("box", "speed", 256, 8)
    ratios = [ours / peer for ours, peer in zip(seconds["ours"], seconds["peer"], strict=True)]
    ratio = geometric_mean(ratios)
    yield Result(
        f"Fitting 256 nodes in 8 dimensions, over {len(ratios)} functions",
        f"{fmean(seconds['ours']):.2f} s; scikit-learn {fmean(seconds['peer']):.2f} s; "
        f"{ratio:.2f} times as a geometric mean, from {min(ratios):.2f} to {max(ratios):.2f}",
        [time_ratio(ratio, 1)],
    )
