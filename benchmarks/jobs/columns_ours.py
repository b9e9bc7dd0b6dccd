"""`medians FILE THREADS K METHOD...`: median Frobenius ratios. `times FILE THREADS K`: seconds taken."""

import json
import statistics
import sys
import timeit
from functools import partial

from scipy.io import loadmat

from binarsity_cli.subset.options import SelectionOptions
from binarsity_cli.subset.panel.selection import select_columns

_DRAWS_FOR_A_MEDIAN = 500


def main() -> None:
    task, path, threads, k, *methods = sys.argv[1:]
    select = partial(select_columns, loadmat(path)["X"], threads=int(threads))
    if task == "medians":
        draws = select(SelectionOptions(int(k), tuple(methods), _DRAWS_FOR_A_MEDIAN)).comparison.by_method
        result = {name: statistics.median(draw.frobenius.ratio for draw in draws[name]) for name in draws}
    else:
        works = {
            "50 dpp draws with their ratios": SelectionOptions(int(k), ("dpp",), draws=50),
            "the default": SelectionOptions(int(k)),
            "derandomized": SelectionOptions(int(k), ("derandomized",)),
        }
        result = {
            name: min(timeit.repeat(partial(select, work), number=1, repeat=2))
            for name, work in works.items()
        }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
