import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from binarsity_cli import quadrature
from experiments import box, index

BOX = ("quadrature", "--range", "load $=10:30", "--range", "k=log:0.1:10", "--range", "t=normal:20:2")
MEAN = 20 * np.log(10) ** 2 / 3 + 404


def frame(text):
    return pd.read_csv(io.StringIO(text), float_precision="round_trip")


def simulate(table):
    return table["load $"] * np.log(table["k"]) ** 2 + table["t"] ** 2


def report(folder="out"):
    return json.loads(Path(folder, "report.json").read_text())


@pytest.fixture
def runs(binarsity):
    table = frame(binarsity(*BOX, "-k", 32).out)
    table["y"] = simulate(table)
    table.to_csv("runs.csv", index=False)
    return table


def test_from_nodes_to_means_with_failed_runs_plots_and_interpolation(binarsity, runs):
    assert list(runs) == ["load $", "k", "t", "weight", "y"] and runs["weight"].sum() == pytest.approx(1)
    runs.assign(z=runs["t"].mask(runs.index == 4)).to_csv("runs.csv", index=False)
    points = pd.DataFrame({"t": [19.0, 22.0], "k": [1.0, 5.0], "load $": [10.0, 25.0]})
    points.to_csv("points.csv", index=False)
    done = binarsity(*BOX, "--nodes", "runs.csv", "--values", "y,z", "--at", "points.csv", "-o", "out")
    found, rule, at = report(), pd.read_csv("out/rule.csv"), pd.read_csv("out/interpolant.csv")
    y, z = found["values"]
    assert list(map(float, done.out.split())) == [found["integral"], z["integral"]]
    assert MEAN - 0.1 < found["interval"][0] < MEAN < found["interval"][1] < MEAN + 0.1
    assert rule["weight"] @ runs["y"] == pytest.approx(y["integral"]) and y["leave_one_out"]["trusted"]
    assert (z["integral"], z["failed_runs"], rule["weight_z"][4]) == (pytest.approx(20), 1, 0)
    assert z["sensitivity"] == pytest.approx({"load $": 0, "k": 0, "t": 1}, abs=1e-6)
    assert (abs(at["value_y"] - simulate(points)) < at["error_bound_y"]).all() and at[
        "error_bound_y"
    ].max() < 1
    assert "95% interval" in done.err and '"z" is empty in 1 of 32 runs' in done.err
    plots = {"sensitivity.png", "leave-one-out.png", "distribution.png"}
    assert {path.name for path in Path("out").glob("*.png")} == plots


def test_named_laws_give_the_same_tails_and_points_from_the_command_and_from_python(binarsity):
    ranges = "quadrature", "--range", "load=lognorm:s=0.2,scale=1000", "--range", "n=randint:low=1,high=11"
    proposed = binarsity(*ranges, "-k", 32)
    table = frame(proposed.out)
    assert set(table["n"]) == set(range(1, 11)) and "lies from 1 to 10" in proposed.err
    table.assign(y=table["load"] / table["n"]).to_csv("runs.csv", index=False)
    Path("at.csv").write_text('id,n,load,value\n007,2,900,"a,b"\n008,2.5,900,c\n009,2,-1,d\n')
    asked = "--quantiles", "0.99", "--above", 1200, "--at", "at.csv"
    done = binarsity(*ranges, "--nodes", "runs.csv", "--values", "y", *asked)
    rows = done.out.splitlines()
    assert rows[0] == "load,n,id,value,value_,error_bound" and rows[1].startswith('900,2,007,"a,b",')
    assert rows[2:] == ["900,2.5,008,c,,", "-1,2,009,d,,"]
    assert frame(done.out)["value_"][0] == pytest.approx(450, rel=0.05)
    assert 'no value: 2. The first is at at.csv, line 3, column "n"' in done.err

    load = stats.lognorm(0.2, scale=1000)
    laws = {"load": load, "n": stats.randint(1, 11)}
    with pytest.warns(UserWarning, match="outside the ranges|no run is above"):
        found = quadrature(laws, nodes="runs.csv", values="y", at="at.csv", quantiles=[0.99], above=1200)
    assert str(found) in done.err and found.interpolant["id"].tolist() == ["007", "008", "009"]
    (quantile,), counts = found.quantiles, np.arange(1, 11)
    assert found.above["interval"][0] < load.sf(1200 * counts).mean() < found.above["interval"][1]
    low, high = (load.sf(end * counts).mean() for end in quantile["interval"])
    assert low > 0.01 > high and quantile["level"] == 0.99 and found.above["threshold"] == 1200
    variance = load.moment(2) * np.mean(counts**-2.0) - (load.mean() * np.mean(1 / counts)) ** 2
    assert found.deviation == pytest.approx(variance**0.5, rel=0.01)


def test_adding_keeps_every_cell_and_continues_the_sequence(binarsity, runs):
    runs.assign(job=[f"{row:03}" for row in range(32)]).to_csv("runs.csv", index=False)
    text = binarsity(*BOX, "--nodes", "runs.csv", "--add", 8).out
    longer, direct = frame(text), frame(binarsity(*BOX, "-k", 40).out)
    assert longer[list(direct)].equals(direct) and ",007," in text
    assert longer["y"][:32].equals(runs["y"]) and longer["y"][32:].isna().all()


def test_an_output_called_weight_is_never_overwritten(binarsity, runs):
    runs.assign(weight=runs["y"]).to_csv("runs.csv", index=False)
    longer = frame(binarsity(*BOX, "--nodes", "runs.csv", "--add", 2).out)
    assert longer["weight"][:32].equals(runs["y"]) and longer["weight_"].sum() == pytest.approx(1)


def test_a_file_that_a_spreadsheet_rounded_still_gives_the_mean_and_extends(binarsity, runs):
    runs.to_csv("runs.csv", index=False, sep=";", decimal=",", float_format="%.4g", encoding="utf-8-sig")
    mean = float(binarsity(*BOX, "--nodes", "runs.csv", "--values", "y").out)
    assert mean == pytest.approx(MEAN, abs=0.2)
    longer = frame(binarsity(*BOX, "--nodes", "runs.csv", "--add", 2).out)
    assert longer["y"][:32].to_numpy() == pytest.approx(runs["y"], rel=1e-3)


def test_a_node_may_pass_an_end_only_by_rounding_it(binarsity):
    for node, status in ("3.142", 0), ("3.143", 2):
        Path("n.csv").write_text(f"x\n1\n{node}\n")
        binarsity("quadrature", "--range", f"x=0:{np.pi}", "--nodes", "n.csv", status=status)


def test_plain_averaging_is_a_method_whose_interval_holds_the_truth(binarsity, runs):
    done = binarsity(*BOX, "--nodes", "runs.csv", "--values", "y", "--method", "sobol-mean")
    low, _, high = done.err.split("95% interval")[1].split()[:3]
    assert float(done.out) == pytest.approx(runs["y"].mean()) and float(low) <= MEAN <= float(high)


def test_a_point_far_in_a_tail_is_warned_of(binarsity):
    ranges = "quadrature", "--range", "x=lognorm:s=0.6,scale=40"
    runs = frame(binarsity(*ranges, "-k", 16).out)
    runs.assign(y=runs["x"].round(1)).to_csv("runs.csv", index=False)
    Path("points.csv").write_text("x\n40\n0\n100\n")
    outcome = binarsity(*ranges, "--nodes", "runs.csv", "--values", "y", "--at", "points.csv", "-q")
    assert frame(outcome.out)["value"][[0, 2]].tolist() == pytest.approx([40, 100], abs=0.5)
    assert "to mean anything: 1." in outcome.err


def test_methods_are_compared_in_the_worst_case_and_on_functions(binarsity):
    methods = "--method", "sobol,dpp,monte-carlo"
    binarsity(*BOX, "-k", 32, *methods, "--draws", 2, "-o", "quadrature-box")
    box.add_errors(Path("quadrature-box"))
    found = report("quadrature-box")
    worst = {row["method"]: row["mean_error_squared"] for row in found["convergence"]}
    actual = {method: errors["32"] for method, errors in found["relative_errors"]["borehole"].items()}
    for errors in worst, actual:
        assert max(errors["sobol"], errors["dpp"]) < errors["monte-carlo"]
    index.write_index(Path())
    assert f"{actual['dpp']:.2g}" in Path("index.html").read_text(encoding="utf-8")


@pytest.fixture
def edited(binarsity, monkeypatch):
    """The report for nodes that were edited, shuffled and then run."""
    monkeypatch.setattr("binarsity_cli.kernel_quadrature.box.tasks.plot_findings", lambda *_, **__: None)

    def run(first_range, edit, function, *flags):
        ranges = "quadrature", "--range", f"n={first_range}", "--range", "x=0:1"
        table = frame(binarsity(*ranges, "-k", 64).out).sample(frac=1, random_state=0)
        table["n"] = edit(table["n"])
        table.assign(y=function(table["n"], table["x"])).to_csv("runs.csv", index=False)
        warnings = binarsity(*ranges, "--nodes", "runs.csv", "--values", "y", "-o", "out", "-q", *flags).err
        return report(), warnings

    return run


@pytest.mark.parametrize("method", ["sobol", "sobol-mean"])
def test_an_event_that_no_run_fell_on_is_within_the_interval(edited, method):
    found, warnings = edited("0:1", np.asarray, lambda n, x: 1 * (n + x > 1.9), "--method", method)
    assert found["integral"] == 0 and found["interval"] == pytest.approx([0, 1 - 0.025 ** (1 / 64)])
    assert not found["leave_one_out"]["trusted"] and "every run gives 0" in warnings


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize(
    ("law", "edit", "declared_mean", "edited_mean"),
    [
        ("1:11", np.floor, 6, 5.5),
        ("0:100", np.ceil, 50, 50.5),
        ("0:1", lambda n: np.floor(4 * n) / 4, 0.5, 0.375),
        ("0:1", lambda n: np.minimum(n, 0.8), 0.5, 0.48),
        ("normal:1:1", lambda n: np.maximum(n, 0), 1, 1.0833),
        ("log:1:16", lambda n: 2 ** np.floor(np.log2(n)), 15 / np.log(16), 3.75),
    ],
)
def test_edited_inputs_are_named_and_the_interval_holds_the_mean_over_their_values(
    edited, law, edit, declared_mean, edited_mean, seed
):
    found, warnings = edited(law, edit, np.add, "--seed", seed)
    low, high = np.array(found["interval"]) - 0.5
    assert low <= edited_mean <= high and low < found["integral"] - 0.5 < high
    assert high - low < 3 * abs(declared_mean - edited_mean)
    assert 'the values of "n" look rounded' in warnings and not found["leave_one_out"]["trusted"]


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("digits", [2, 4, 17])
def test_nodes_rounded_to_a_few_decimals_draw_no_warning(edited, digits, seed):
    found, warnings = edited("0:1", lambda n: n.round(digits), np.add, "--seed", seed)
    assert not warnings and found["interval"] == pytest.approx([1, 1], abs=10.0**-digits + 1e-6)


def test_a_doubt_names_the_file_of_its_run_without_the_folder(binarsity, runs):
    runs.assign(y=runs["y"].mask(runs.index == 4, -999)).to_csv("runs.csv", index=False)
    binarsity(*BOX, "--nodes", Path("runs.csv").resolve(), "--values", "y", "-o", "out")
    assert str(Path.cwd()) not in Path("out/report.json").read_text()
    assert "the run at runs.csv, line 6 gave -999" in " ".join(report()["leave_one_out"]["doubts"])


def test_a_grid_of_the_users_own_is_not_taken_for_rounding(binarsity):
    grid = pd.DataFrame([(a / 2, b / 8) for a in range(3) for b in range(9)], columns=["a", "b"])
    grid.assign(y=grid["a"] + grid["b"] ** 2).to_csv("runs.csv", index=False)
    done = binarsity(
        "quadrature", "--range", "a=0:1", "--range", "b=0:1", "--nodes", "runs.csv", "--values", "y"
    )
    assert "rounded" not in done.err and float(done.out) == pytest.approx(5 / 6, abs=1e-3)


X = ("--range", "x=0:1")
NODES = ("--nodes", "n.csv")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--range", "x=2:1", "-k", 4), "reversed"),
        (("--range", "x=1:1", "-k", 4), "empty"),
        (("--range", "0:1", "-k", 4), "NAME=LOW:HIGH"),
        (("--range", "x=0,5:1", "-k", 4), '"0,5" is not a number'),
        (("--range", "x=0:inf", "-k", 4), "1e100"),
        (("--range", "x=log:0:1", "-k", 4), "must be positive"),
        (("--range", "x=normal:0:0", "-k", 4), "deviation"),
        ((*X, *X, "-k", 4), "given twice"),
        ((*X * 33, "-k", 4), "limit of 32"),
        ((*X, "-k", 2049), "2048"),
        ((*X, "-k", 42, "--method", "dpp"), "at most 41"),
        ((*X, "-k", 4, "--method", "grid"), "sobol-mean"),
        ((*X, "-k", 4, "--space", "gaussian"), "--space and --range"),
        ((*X, "-k", 4, "--add", 4), "--add needs --nodes"),
        (("-k", 4), "--range"),
        (("--space", "sobolev", *NODES, "--add", 4), "--add needs --range"),
        (("--range", "x=0:0.8", *NODES), 'line 5, column "x": 0.9 is outside its range (0 to 0.8)'),
        (("--range", "x=normal:5:0.1", *NODES), "outside its range (mean 5"),
        (("--range", "v=0:1", *NODES), 'no column "v"'),
        (("--range", "few=0:9", *NODES), "input is missing"),
        ((*X, *NODES, "--values", "x"), "is an input"),
        ((*X, *NODES, "--values", "few"), "too few runs: 3"),
        ((*X, *NODES, "--values", "none"), "too few runs: 0"),
        ((*X, "--range", "same=0:9", *NODES, "--values", "y"), '"same" is the same in every run'),
        ((*X, *NODES, "--add", 2044), "limit of 2048"),
        ((*X, *NODES, "--add", 1, "--method", "dpp"), "Sobol nodes"),
        ((*X, *NODES, "--add", 1, "--values", "y", "--at", "n.csv"), "-o DIR"),
        ((*X, *NODES, "--above", 1), "--above needs --values"),
        ((*X, *NODES, "--values", "y", "--above", "nan"), "--above is nan"),
        ((*X, *NODES, "--values", "y", "--quantiles", "0.5,99"), '"99" is not a level'),
        (("--space", "sobolev", *NODES, "--values", "y", "--quantiles", 0.5), "--quantiles needs --range"),
        (("--range", "x=poisson:mu=1", *NODES), "0.1 is outside its range (poisson:mu=1"),
        ((*X, "--nodes", "long.csv"), "limit of 2048"),
    ],
)
def test_bad_input_is_refused_with_its_cause(binarsity, arguments, message):
    Path("n.csv").write_text("x,y,few,none,same\n.1,1,1,,2\n.3,4,2,,2\n.6,2,7,,2\n.9,8,,,2\n.5,3,,,2\n")
    Path("long.csv").write_text("x\n" + "0.5\n" * 2049)
    refused = binarsity("quadrature", *arguments, status=2)
    assert message in refused.err and not refused.out
