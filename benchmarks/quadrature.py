"""The cost of DPP nodes with their weights, against a Cholesky factorisation, and its growth with k."""

from collections.abc import Iterator

from benchmarks.floors import time_ratio
from benchmarks.harness import Bench, Result

SIZES = (500, 1000, 2000)


def measure(bench: Bench) -> Iterator[Result]:
    for order in (1, 3):
        seconds = bench.job("quadrature", order, *SIZES)
        ratio = seconds["500"] / seconds["cholesky"]
        yield Result(
            f"500 Korobov nodes with weights, 3 dimensions, order {order}",
            f"{seconds['500']:.3f} s; Cholesky of size 2,000 {seconds['cholesky']:.3f} s; {ratio:.1f} times",
            [time_ratio(ratio, 1)],
        )
        small, large = SIZES[0], SIZES[-1]
        growth = seconds[str(large)] / seconds[str(small)]
        yield Result(
            f"The same for k = {', '.join(map(str, SIZES))}, order {order}",
            f"{', '.join(f'{seconds[str(k)]:.2f}' for k in SIZES)} s; grows {growth:.0f} times",
            [time_ratio(growth, 1)],
        )
    options = ("--space", "korobov", "--dim", 3, "-k", 500, "-o", bench.scratch / "quadrature")
    whole = bench.binarsity("quadrature", *options, repeats=3).seconds
    yield Result(
        "The whole command for 500 nodes, with start-up and the supremum over g",
        f"{whole:.2f} s; {whole / seconds['cholesky']:.0f} times the Cholesky",
        [time_ratio(whole, seconds["cholesky"])],
    )
