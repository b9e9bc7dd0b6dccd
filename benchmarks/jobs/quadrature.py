"""Time Korobov rules in three dimensions, and the Cholesky factorisation they are compared with."""

import json
import sys
import timeit
from functools import partial

import numpy as np
from scipy.linalg import cholesky

from binarsity_cli.kernel_quadrature.catalog import make_space
from binarsity_cli.kernel_quadrature.rules import draw_rules
from binarsity_cli.kernel_quadrature.targets import weight_function


def make_rule(order: int, k: int) -> None:
    next(draw_rules(weight_function(make_space("korobov", 3, order)), "dpp", k, 1, np.random.default_rng(0)))


def main() -> None:
    order, *sizes = map(int, sys.argv[1:])
    matrix = np.asfortranarray(np.eye(2000) + 1)
    works = {str(k): partial(make_rule, order, k) for k in sizes}
    works["cholesky"] = partial(cholesky, matrix, check_finite=False)
    print(json.dumps({name: min(timeit.repeat(work, number=1, repeat=3)) for name, work in works.items()}))


if __name__ == "__main__":
    main()
