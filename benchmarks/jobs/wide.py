"""The inputs and the peers of the suite `wide`.

`data FOLDER`: write the inputs. `write SOURCE OUTPUT`: pyarrow's seconds. `qr FILE`: scipy's seconds.
`ratio FILE NAME...`: the Frobenius ratio of these columns.
"""

import json
import sys
import timeit
from pathlib import Path

import numpy as np
import pyarrow as pa
import scipy.linalg
from pyarrow import csv, parquet
from scipy.io import loadmat, savemat


def write_inputs(path: str) -> None:
    folder, generator = Path(path), np.random.default_rng(0)
    table = pa.table({f"x{index}": generator.standard_normal(5000) for index in range(300)})
    csv.write_csv(table, folder / "wide.csv")
    savemat(folder / "wide-tiny.mat", {"X": np.diag([3.0, 2.0, 1.0])})
    np.save(folder / "wide-flat.npy", generator.standard_normal((2000, 4000)))
    factors = generator.standard_normal((2000, 2000)) / np.arange(1, 2001) ** 0.7
    np.save(folder / "wide-decaying.npy", factors @ generator.standard_normal((2000, 4000)))


def writing_seconds(source: str, output: str) -> float:
    table = parquet.ParquetFile(source).read()
    if output.endswith(".parquet"):
        return timeit.timeit(lambda: parquet.write_table(table, output), number=1)
    options = csv.WriteOptions(quoting_style="none")
    return timeit.timeit(lambda: csv.write_csv(table, output, options), number=1)


def pivoting_seconds(path: str) -> float:
    matrix = loadmat(path)["X"].astype(np.float64)
    runs = timeit.repeat(
        lambda: scipy.linalg.qr(matrix, mode="r", pivoting=True, check_finite=False), number=1, repeat=2
    )
    return min(runs)


def frobenius_ratio(path: str, *names: str) -> float:
    matrix = np.load(path)
    basis = np.linalg.qr(matrix[:, [int(name.removeprefix("x")) for name in names]])[0]
    best = np.linalg.eigvalsh(matrix @ matrix.T)[: -len(names)].sum()
    return float(np.linalg.norm(matrix - basis @ (basis.T @ matrix)) / np.sqrt(best))


def main() -> None:
    task, *arguments = sys.argv[1:]
    tasks = {"data": write_inputs, "write": writing_seconds, "qr": pivoting_seconds, "ratio": frobenius_ratio}
    print(json.dumps(tasks[task](*arguments)))


if __name__ == "__main__":
    main()
