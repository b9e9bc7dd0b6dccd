import io
import json
import math
from pathlib import Path

import numpy as np
import pytest

GAUSSIAN = ("quadrature", "--space", "gaussian")
SOBOLEV = ("quadrature", "--space", "sobolev")


def table(text):
    return np.genfromtxt(io.StringIO(text), delimiter=",", names=True, dtype=None, encoding="utf-8")


def report(folder="out"):
    return json.loads(Path(folder, "report.json").read_text())


def add_values(rule_text, function, path="runs.csv"):
    header, *rows = rule_text.splitlines()
    lines = [f"{row},{function(*map(float, row.split(',')[:-1]))!r}" for row in rows]
    Path(path).write_text("\n".join([f"{header},y", *lines]) + "\n")


def test_nodes_go_out_and_come_back_with_values_for_an_integral_and_an_interpolant(binarsity):
    rule = binarsity(*GAUSSIAN, "--dim", 2, "-k", 80).out
    assert table(rule).dtype.names == ("x1", "x2", "weight")
    add_values(rule, lambda x, y: math.exp(-((x - 0.5) ** 2 + y**2) / 2))
    back = (*GAUSSIAN, "--nodes", "runs.csv", "--values", "y")
    plain = binarsity(*back)
    assert "warning" not in plain.err

    Path("at.csv").write_text("x2,x1\n0,0.5\n2,0.5\n")
    assert binarsity(*back, "--at", "at.csv", "-o", "out").out == plain.out
    found = report()
    assert float(plain.out) == found["integral"]
    assert abs(found["integral"] - math.exp(-1 / 16) / 2) <= found["error_bound"] < 0.01
    assert Path("out/rule.csv").read_text() == rule
    written = Path("out/interpolant.csv").read_text()
    assert binarsity(*back, "--at", "at.csv").out == written
    assert (np.abs(table(written)["value"] - [1, math.exp(-2)]) <= table(written)["error_bound"]).all()
    assert table(written)["error_bound"].max() < 0.05


def test_a_reference_case_comes_through_the_files(binarsity, reference):
    case = reference["quadrature"][2]
    Path("nodes.csv").write_text("\n".join(map(str, ["x1", *case["nodes"]])))
    options = (*SOBOLEV, "--order", 2, "--nodes", "nodes.csv", "-o", "out")
    assert binarsity(*options).out == ""
    np.testing.assert_allclose(table(Path("out/rule.csv").read_text())["weight"], case["optimal_weights"])
    assert report()["error_squared"] == pytest.approx(case["error_sq_optimal"], rel=1e-8)
    assert report()["sup_error_squared"] == pytest.approx(case["sup_over_g_error_sq"], rel=1e-6)
    assert "dpp_mean" not in report()["bounds"]
    binarsity(*options, "--method", "monte-carlo")
    assert report()["error_squared"] == pytest.approx(case["error_sq_equal_weights"], rel=1e-8)


def test_the_seed_decides_the_nodes_and_more_draws_give_a_better_rule(binarsity):
    first = binarsity(*SOBOLEV, "-k", 9, "--quiet")
    assert "Sobolev" not in first.err  # The summary.
    assert first.out == binarsity(*SOBOLEV, "-k", 9).out != binarsity(*SOBOLEV, "-k", 9, "--seed", 1).out
    binarsity(*SOBOLEV, "-k", 9, "-o", "one")
    binarsity(*SOBOLEV, "-k", 9, "--draws", 30, "-o", "many")
    assert report("many")["error_squared"] < report("one")["error_squared"]


def test_an_error_beyond_floating_point_is_flagged_and_positive(binarsity):
    assert "below what floating point resolves" in binarsity(*GAUSSIAN, "-k", 120, "-o", "out").err
    assert report()["below_resolution"] is True
    assert 0 < report()["error_squared"] < 1e-24


def test_a_comparison_gives_a_table_slopes_and_a_plot(binarsity):
    Path("study.toml").write_text('space = "sobolev"\norder = 8\nk = [4, 8, 64]\nmethod = ["dpp", "grid"]\n')
    options = ("quadrature", "--config", "study.toml", "--draws", 3)
    printed = binarsity(*options).out
    binarsity(*options, "-o", "out")
    assert Path("out/convergence.csv").read_text() == printed
    assert table(printed)["draws"].tolist() == [3, 3, 3, 1, 1, 1]
    assert report()["slopes"]["grid"] == pytest.approx(-16, abs=0.01)
    assert (report()["method"], report()["k"]) == ("grid", 64)
    assert Path("out/convergence.png").read_bytes().startswith(b"\x89PNG")


def test_forgetting_the_space_options_on_the_way_back_draws_a_warning(binarsity):
    add_values(binarsity(*SOBOLEV, "--order", 3, "-k", 10).out, math.cos)
    assert "weights differ" in binarsity(*SOBOLEV, "--nodes", "runs.csv", "--values", "y").err


def test_other_space_options_draw_the_warning_below_resolution_too(binarsity):
    add_values(binarsity(*GAUSSIAN, "-k", 80).out, math.cos)
    back = (*GAUSSIAN, "--nodes", "runs.csv", "--values", "y")
    said = binarsity(*back, "--measure-std", 1.2).err
    assert "below what floating point resolves" in said and "weights differ" in said
    rounded = np.loadtxt("runs.csv", delimiter=",", skiprows=1)
    np.savetxt("runs.csv", rounded, "%.6g", ",", header="x1,weight,y", comments="")
    assert "weights differ" not in binarsity(*back).err


def test_refusals_offer_only_what_would_work(binarsity):
    assert (
        "nearest size is 3125."
        in binarsity(*GAUSSIAN, "--dim", 5, "-k", 4000, "--method", "grid", status=2).err
    )
    Path("runs.csv").write_text("x1,y\n0.5,1\n")
    assert "is a coordinate" in binarsity(*SOBOLEV, "--nodes", "runs.csv", "--values", "x1", status=2).err


def test_fragile_weights_conflicting_values_and_too_few_nodes_are_pointed_out(binarsity):
    Path("runs.csv").write_text("x1,y\n1,1\n1,2\n1.0001,1\n")
    said = binarsity(*GAUSSIAN, "--nodes", "runs.csv", "--values", "y").err
    assert all(words in said for words in ("magnify", "different values", "add nothing: 1"))
    assert "too few" in binarsity("quadrature", "--space", "korobov", "--dim", 4, "-k", 10).err


def test_the_file_of_values_is_never_overwritten(binarsity):
    binarsity(*SOBOLEV, "-k", 5, "-o", "out")
    add_values(Path("out/rule.csv").read_text(), math.cos, "out/rule.csv")
    before = Path("out/rule.csv").read_text()
    assert binarsity(*SOBOLEV, "--nodes", "out/rule.csv", "--values", "y", "-o", "out", status=2).out == ""
    assert Path("out/rule.csv").read_text() == before


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("sobolev -k 5 --order 0", "--order is 0"),
        ("sobolev -k 5 --dim 2", "korobov"),
        ("sobolev -k 5 --lengthscale 2", "does not apply"),
        ("gaussian -k 5 --order 2", "does not apply"),
        ("gaussian -k 5 --lengthscale -1", "--lengthscale is -1"),
        ("gaussian -k 5 --measure-std nan", "--measure-std is nan"),
        ("gaussian -k 5 --lengthscale 1e-12", "ratio"),
        ("gaussian -k 5 --lengthscale 1e-4 --dim 90", "underflow"),
        ("gaussian -k 5 --eigenfunction 0", "--eigenfunction is 0"),
        ("gaussian -k 5 --eigenfunction 4000", "eigenvalue"),
        ("korobov -k 10 --dim 2 --method grid", "9 and 16"),
        ("korobov -k 5 --dim 0", "--dim is 0"),
        ("sobolev -k 5,4097", "4096"),
        ("sobolev -k 0", "-k is 0"),
        ("sobolev -k 2.5", "whole number"),
        ("sobolev -k 5 --method sobol", "sobol"),
        ("sobolev -k 5 --draws 0", "--draws is 0"),
        ("sobolev", "-k K"),
        ("sobolev -k 5 --nodes f.csv", "-k and --nodes"),
        ("sobolev --method grid --nodes f.csv", "--method grid and --nodes"),
        ("sobolev -k 5 --values y", "needs --nodes"),
        ("sobolev --nodes f.csv --at f.csv", "needs --values"),
    ],
)
def test_impossible_requests_are_refused(binarsity, options, words):
    assert words in binarsity("quadrature", "--space", *options.split(), "-o", "out", status=2).err
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("x1,x2,y\n0.1,0.2,1\n0.3,1.5,2\n", 'line 3, column "x2": 1.5 is outside [0, 1]'),
        ("x1,x2,y\n0.1,0.2,1\n0.3,0.5,\n", 'line 3, column "y": the value is missing'),
        ("x1,x2,y\n0.1,0.2,1\n0.3,0.5,crashed\n", 'line 3, column "y"'),
        ("x1,x2,y\n0.1,0.2,inf\n", 'column "y"'),
        ("x1,x2,x3,y\n0.1,0.2,0.3,1\n", "x1 to x2"),
        ("x0,x1,y\n0.1,0.2,1\n", '"x0"'),
        ("a,b,y\n0.1,0.2,1\n", "x1"),
        ("x1,x2,y\n", "runs.csv"),
        pytest.param("x1,x2,y\n" + "0.1,0.2,1\n" * 4097, "limit of 4096", id="too many"),
    ],
)
def test_a_bad_nodes_file_is_refused_at_its_place(binarsity, content, words):
    Path("runs.csv").write_text(content)
    options = ("quadrature", "--space", "korobov", "--dim", 2, "--nodes", "runs.csv", "--values", "y")
    outcome = binarsity(*options, status=2)
    assert words in outcome.err
    assert outcome.out == ""


@pytest.mark.parametrize(
    ("options", "due", "warns"),
    [
        ("korobov --dim 3 -k 256", 1, True),
        ("sobolev -k 60", 1, False),
        ("gaussian --dim 2 -k 4", 1, True),
        ("gaussian -k 30", 1, False),
        ("sobolev -k 64 --method grid --eigenfunction 2", 0, False),
        ("gaussian -k 30 --eigenfunction 1", 5**0.125 * (2 / (1 + 5**0.5)) ** 0.5, False),
        ("sobolev -k 5 --method monte-carlo --eigenfunction 2", 0, True),
    ],
)
def test_weights_that_miss_a_constant_by_a_hundredth_get_a_warning(binarsity, options, due, warns):
    outcome = binarsity("quadrature", "--space", *options.split(), "--quiet")
    total = sum(float(line.rsplit(",", 1)[1]) for line in outcome.out.split()[1:])
    assert (abs(total - due) >= 0.01) == warns
    assert (f"warning: the weights sum to {total:.4g} instead of" in outcome.err) == warns
