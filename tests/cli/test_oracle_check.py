import hashlib
import json
from pathlib import Path

import numpy as np
import pytest

SMALL = {
    "least-squares": ["--rows", 500, "--sizes", 250, "--widths", 4, "--replicates", 5],
    "logistic": ["--rows", 500, "--sizes", 250, "--replicates", 5],
    "columns": ["-k", 18, "--draws", 10],
    "quadrature": ["--space", "sobolev", "--order", 3, "-k", 15, "--draws", 5],
}
PLOTS = {
    "least-squares": {"rate.png", "recovery.png", "widths.png", "algorithm-2.png"},
    "logistic": {"rate.png", "recovery.png"},
    "columns": {"bounds.png", "sparsity.png"},
    "quadrature": {"errors.png", "eigenvalues.png"},
}


def report(folder="out"):
    return json.loads(Path(folder, "report.json").read_text())


@pytest.fixture
def without_plots(monkeypatch):
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_: None)


@pytest.mark.parametrize("subject", SMALL)
def test_each_subject_reports_its_checks_and_errata_that_leave_the_status_alone(binarsity, subject):
    table = binarsity("oracle-check", subject, *SMALL[subject], "--seed", 4, "-o", "out").out
    document = report()
    assert {path.name for path in Path("out").iterdir()} == {"report.json", *PLOTS[subject]}
    assert document["provenance"]["seed"] == 4
    for check in document["checks"]:
        assert check["name"].split(":")[0] in table
        assert check["verdict"] == "undecided" or check["slack"] == check["right"] - check["left"] >= 0
    assert {erratum["verdict"] for erratum in document["errata"]} == {"violated"}
    assert all(
        erratum["counterexample"] and erratum["left"] > erratum["right"] for erratum in document["errata"]
    )
    if subject == "logistic":
        printed = document["checks"][0]
        assert (printed["name"], printed["right"], printed["verdict"]) == (
            "Theorem 2 as printed",
            None,
            "undecided",
        )
    if subject == "least-squares":
        assert (
            document["fista_excess"]["algorithm_2"]
            > 0.01
            > 1e-9
            > abs(document["fista_excess"]["exact_prox"])
        )
        first, second = document["errata"][1]["counterexample"]["objectives"]
        assert first == pytest.approx(second, rel=1e-12)
        assert document["errata"][3]["counterexample"]["cone_ratio"] <= 3


@pytest.mark.parametrize(
    ("subject", "impostor"), [("least-squares", "zero"), ("quadrature", "equal-weights")]
)
def test_a_violated_bound_gives_status_one_and_still_writes_the_report(
    binarsity, without_plots, subject, impostor
):
    assert (
        "violated"
        in binarsity(
            "oracle-check", subject, *SMALL[subject], "--impostor", impostor, "-o", "out", status=1
        ).out
    )
    assert "violated" in [check["verdict"] for check in report()["checks"]]


@pytest.mark.xdist_group("cluster")
@pytest.mark.parametrize("subject", SMALL)
def test_workers_give_the_local_result(binarsity, without_plots, cluster, subject):
    binarsity("oracle-check", subject, *SMALL[subject], "-o", "here")
    before = cluster.scheduler.n_tasks
    binarsity(
        "oracle-check", subject, *SMALL[subject], "-o", "there", "--scheduler", cluster.scheduler_address
    )
    assert cluster.scheduler.n_tasks > before
    assert report("there") == report("here")


def test_a_table_serves_as_the_design_and_as_the_matrix(binarsity, without_plots):
    values = np.random.default_rng(0).normal(size=(200, 3))
    rows = [f"{a},{'' if b > 1 else b},{c},{'uv'[int(a > c)]},1,0" for a, b, c in values]
    Path("t.csv").write_text("\n".join(["a,$b,c,kind,flat,y", *rows]))
    binarsity(
        "oracle-check",
        "least-squares",
        "t.csv",
        "--exclude",
        "y",
        "--bins",
        4,
        "--replicates",
        2,
        "-o",
        "out",
    )
    assert report()["design"] == {"rows": 200, "features": 5, "total_bins": 4 + 5 + 4 + 2 + 1}
    assert report()["provenance"]["input_sha256"] == hashlib.sha256(Path("t.csv").read_bytes()).hexdigest()
    binarsity("oracle-check", "columns", "t.csv", "--exclude", "y,flat", "--impute", "mean", "-o", "out")
    assert (report()["k"], report()["columns"], report()["enumerated"]) == (2, 3, True)
    assert "allows 200" in binarsity("oracle-check", "logistic", "t.csv", "--sizes", 201, status=2).err
    assert (
        "has rank 3"
        in binarsity("oracle-check", "columns", "t.csv", "--exclude", "$b", "-k", 3, status=2).err
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("least-squares --noise nan", "--noise"),
        ("least-squares --jump-size 0", "--jump-size"),
        ("least-squares --radius 1", "--radius"),
        ("least-squares --rows 1000000 --features 1000", "cells"),
        ("least-squares --features 1 --bins 2", "--jumps"),
        ("least-squares --sizes 10,x", "--sizes"),
        ("least-squares --exclude a", "--exclude needs DATA"),
        ("least-squares --delimiter tab", "without DATA"),
        ("least-squares t.csv --features 3", "--features does not go with DATA"),
        ("least-squares t.csv --widths 30", "--widths does not go with DATA"),
        ("least-squares --widths 2", "Raise --widths"),
        ("least-squares --level nan", "--level"),
        ("logistic --level 0 --jumps 0", "nothing to estimate"),
        ("logistic --radius inf", "--radius"),
        ("logistic --replicates 0", "--replicates"),
        ("logistic --confidence -1", "--confidence"),
        ("columns -k 20", "20 columns"),
        ("columns -k 0", "-k"),
        ("columns --center", "--center needs DATA"),
        ("columns absent.csv", "absent.csv"),
        ("quadrature --order 2", "--order needs --space"),
        ("quadrature -k 0,5", "-k"),
        ("nothing", "nothing"),
    ],
)
def test_bad_options_are_refused_by_name_and_leave_nothing(binarsity, arguments, message):
    outcome = binarsity("oracle-check", *arguments.split(), "-o", "out", status=2)
    assert message in outcome.err
    assert not outcome.out and not list(Path().iterdir())
