import hashlib
import json
from pathlib import Path

import numpy as np
import pytest
from pyarrow import csv, parquet
from scipy import sparse

from binarsity_cli.cli.select_columns import _METHODS
from binarsity_cli.subset.methods import METHODS
from tests.subset import naive

DATA = np.random.default_rng(0).integers(-99, 99, (30, 5)) / 10
NAMES = ["a", "größe", "c d", "$e$", "f"]


@pytest.fixture
def select(binarsity):
    rows = [f"row{number}," + ",".join(f"{value:.2f}" for value in row) for number, row in enumerate(DATA)]
    Path("data.csv").write_text("\n".join(["label," + ",".join(NAMES), *rows, ""]), encoding="utf-8")
    np.save("data.npy", DATA)
    return lambda *arguments, status=0: binarsity("select-columns", *arguments, status=status)


def report(folder="out"):
    return json.loads(Path(folder, "report.json").read_text(), parse_constant=pytest.fail)


def test_the_help_names_every_method():
    assert _METHODS.split(".")[0].replace(" or", ",").split(", ") == list(METHODS)


def test_names_go_to_standard_output_and_the_rest_to_standard_error(select):
    outcome = select("data.csv", "-k", 2)
    quiet = select("data.npy", "-k", 2, "--quiet")
    assert outcome.out.splitlines() == [NAMES[int(name[1:])] for name in quiet.out.split()]
    assert '"label"' in outcome.err and "Frobenius ratio" in outcome.err
    assert quiet.err == ""


def test_the_report_holds_the_contract_and_agrees_with_the_data(select):
    assert select("data.csv", "-k", 2, "--method", ",".join(METHODS), "--draws", 4, "-o", "out").out == ""
    found = report()
    subset = [index - 1 for index in found["indices"]]
    assert (
        Path("out/columns.txt").read_text("utf-8").splitlines()
        == found["columns"]
        == [NAMES[j] for j in subset]
    )
    assert (found["frobenius_ratio"], found["spectral_ratio"]) == pytest.approx(naive.ratios(DATA, subset, 2))
    assert found["frobenius_residual"] ** 2 == pytest.approx(naive.error(DATA, subset))
    assert found["singular_values"] == pytest.approx(np.linalg.svd(DATA)[1])
    assert len(found["draws"]) == 5 + 6 * 4
    for draw in found["draws"]:
        assert draw["frobenius_ratio"] == pytest.approx(
            naive.ratios(DATA, np.array(draw["indices"]) - 1, 2)[0]
        )
    volume = np.array([draw["frobenius_ratio"] for draw in found["draws"] if draw["method"] == "volume"])
    assert found["methods"]["volume"]["frobenius_ratio"]["median"] == pytest.approx(np.median(volume))
    (exact,) = (bound for bound in found["bounds"] if bound["claim"] == "exact mean")
    assert exact["observed"] == pytest.approx(np.mean(volume**2))
    assert exact["value"] == found["volume_expected_squared_ratio"]
    assert found["provenance"]["input_sha256"] == hashlib.sha256(Path("data.csv").read_bytes()).hexdigest()
    assert Path("out/selection.png").read_bytes().startswith(b"\x89PNG")


def test_rank_k_is_said_in_valid_json(select):
    np.save("flat.npy", 1e150 * DATA[:, :2] @ DATA[:2])
    assert "rank is exactly k" in select("flat.npy", "-k", 2, "-o", "out", "--reduced", "out/small.csv").err
    found = report()
    assert found["rank_is_k"] and found["frobenius_ratio"] is None and found["frobenius_residual"] < 1e140
    assert csv.read_csv("out/small.csv").column_names == found["columns"]


def test_the_reduced_table_has_the_cells_unchanged(select):
    names = select(
        "data.csv", "-k", 2, "--center", "--reduced", "small.csv", "--keep", "label"
    ).out.splitlines()
    lines = [line.split(",") for line in Path("data.csv").read_text("utf-8").splitlines()]
    places = [lines[0].index(name) for name in ["label", *names]]
    assert Path("small.csv").read_text("utf-8").splitlines() == [
        ",".join(line[j] for j in places) for line in lines
    ]


def test_a_sparse_matrix_reduces_to_a_table(select):
    sparse.save_npz("data.npz", sparse.coo_array(DATA))
    names = select("data.npz", "-k", 2, "--reduced", "small.parquet").out.split()
    assert parquet.read_table("small.parquet").to_pydict() == {
        name: list(DATA[:, int(name[1:])]) for name in names
    }


def test_a_missing_cell_is_refused_by_line_and_nothing_is_written(select):
    Path("gap.csv").write_text("a,b,c\n1,2,3\n4,,6\n7,9,8\n1,0,0\n")
    error = select("gap.csv", "-k", 1, "-o", "out", "--reduced", "small.csv", status=2).err
    assert 'gap.csv, line 3, column "b"' in error and "--impute mean" in error
    assert sorted(path.name for path in Path().iterdir()) == ["data.csv", "data.npy", "gap.csv"]
    assert "their row: 1." in select("gap.csv", "-k", 1, "--impute", "mean").err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("data.csv -k 0", "rank 5"),
        ("data.csv -k 6", "rank 5"),
        ("data.csv -k 2 --method volum", "Did you mean volume"),
        ("data.csv -k 2 --draws 0", "--draws"),
        ("data.csv -k 2 --samples 4", "--samples does not go with --method dpp-swap"),
        ("data.csv -k 2 --method dpp --effective-sparsity nan", "--effective-sparsity"),
        ("data.csv -k 2 --keep a", "--keep needs --reduced"),
        ("data.csv -k 2 --reduced data.csv", "overwrite"),
        ("data.csv -k 2 -o out --reduced out/columns.txt", "overwrite"),
        ("data.csv -k 2 -o out.txt --reduced out.txt", "overwrite each other"),
        ("data.csv -k 2 -o out --reduced out/new/small.json", "error: out/new/small.json: cannot"),
        ("data.csv -k 2 --variable X", "--variable"),
        ("data.npy -k 2 --delimiter tab", "--delimiter"),
        ("data.npy -k 2 --exclude x5", "x0 to x4"),
        ("data.npy -k 1 --exclude x0,x1,x2,x3,x4", "every column"),
        ("absent.mat -k 2", "No such file"),
    ],
)
def test_bad_usage_is_refused_by_name(select, arguments, message):
    outcome = select(*arguments.split(), status=2)
    assert message in outcome.err and outcome.out == ""


@pytest.mark.xdist_group("cluster")
def test_a_scheduler_gives_the_same_columns(select, cluster):
    parquet.write_table(csv.read_csv("data.csv"), "data.parquet", row_group_size=7)
    local = select("data.csv", "-k", 3).out
    remote = select("data.parquet", "-k", 3, "--scheduler", cluster.scheduler_address)
    assert remote.out == local and "warning" not in remote.err
    assert "no effect" in select("data.csv", "-k", 3, "--scheduler", cluster.scheduler_address).err
