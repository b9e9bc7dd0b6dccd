import itertools
import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from binarsity_cli.cli.main import root_command
from experiments import baseline, binarization, boosting, index, published, rounding

ROOT = Path(__file__).parents[2]
CONFIGS = ROOT / "configs"
NAMES = set(index.EXPERIMENTS)
WITH_DATA = {"basehock", "colon", "hmeq", "housing"}


def planned(tmp_path):
    """The command lines that `make reproduce` would run."""
    if not shutil.which("make"):
        pytest.skip("needs make")
    variables = ["READY=", "BINARSITY=binarsity", f"DATA_DIR={tmp_path}", f"RESULTS={tmp_path}/results"]
    plan = subprocess.run(
        ["make", "-n", "reproduce", *variables], cwd=ROOT, capture_output=True, text=True, check=True
    )
    assert "fetch" not in plan.stdout
    return re.findall(
        r"^\s*binarsity (.* --config configs/(\S+)\.toml .*-o [^\s;]+)", plan.stdout, re.MULTILINE
    )


def test_without_the_data_the_other_experiments_still_run(tmp_path):
    assert {name for _, name in planned(tmp_path)} == NAMES - WITH_DATA


def test_every_config_is_run_by_a_command_that_accepts_its_keys(tmp_path, monkeypatch):
    for name in "BASEHOCK.mat", "colon.mat", "hmeq.csv", "housing.csv":
        (tmp_path / name).touch()
    plan = planned(tmp_path)
    for_users = {"scorecard", "tariff"}  # tests/cli/test_fit_budget.py runs these.
    assert {name for _, name in plan} == NAMES == {path.stem for path in CONFIGS.glob("*.toml")} - for_users
    monkeypatch.chdir(ROOT)
    root = root_command()
    for line, _ in plan:
        command, words = root, line.split()
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        assert command.make_context("binarsity", words).params["seed"] == 0


def test_the_first_experiment_matches_the_slides_and_the_index_names_what_is_missing(binarsity):
    example, vector = Path("binarization"), Path("fitted-vector")
    example.mkdir()
    binarization.write_example(example / "input.csv")
    binarsity(
        "binarize",
        example / "input.csv",
        "--config",
        CONFIGS / "binarization.toml",
        "-o",
        example / "onehot.csv",
    )
    binarization.report_example(example, CONFIGS / "binarization.toml")
    assert json.loads((example / "report.json").read_text())["matrix"] == published.BINARIZED

    vector.mkdir()
    binarization.write_steps(vector / "input.csv")
    binarsity(
        "fit", vector / "input.csv", "--config", CONFIGS / "fitted-vector.toml", "-o", vector / "model.json"
    )
    binarsity("predict", vector / "model.json", vector / "input.csv", "-o", "predictions.csv")
    binarization.report_vector(vector, CONFIGS / "fitted-vector.toml")
    report, rows = json.loads((vector / "report.json").read_text()), pd.read_csv(vector / "input.csv")
    scores = sum(np.take(block, rows[name]) for name, block in report["theta"].items())
    assert scores == pytest.approx(pd.read_csv("predictions.csv")["prediction"].to_numpy())
    assert (report["binarsity"], report["true_binarsity"]) == (
        report["fit"]["binarsity"],
        published.BINARSITY,
    )

    pytest.importorskip("latex2mathml")
    assert len(index.write_index(Path())) == len(NAMES) - 2
    page = Path("index.html").read_text(encoding="utf-8")
    assert "6 of 6 rows are equal" in page and "BASEHOCK.mat is missing" in page


def test_every_module_of_the_package_makes_the_experiments_rerun():
    if not shutil.which("make"):
        pytest.skip("needs make")
    rules = subprocess.run(["make", "-pn", "help"], cwd=ROOT, capture_output=True, text=True, check=True)
    [listed] = re.findall(r"^PACKAGE := (.*)", rules.stdout, re.MULTILINE)
    assert {ROOT / name for name in listed.split()} >= set((ROOT / "binarsity_cli").rglob("*.py"))


def test_boosting_takes_the_best_of_each_group():
    assert boosting.best_of_each(np.array([3, 1, 2, 5, 4, 6, 0]), 3).tolist() == [1, 4]
    assert boosting.best_of_each(np.array([7]), 50).tolist() == [7]


@pytest.mark.parametrize(
    ("variant", "true", "false"), [("plain", 0.5, 0.75), ("boosted", 1 - 0.5**0.02, 0.06)]
)
def test_a_published_median_agrees_only_within_sampling_error(variant, true, false):
    uniform = np.random.default_rng(0).random(1000)
    assert boosting.compare(uniform, variant, true)["agrees"]
    assert not boosting.compare(uniform, variant, false)["agrees"]


def test_each_ratio_of_the_double_phase_is_that_of_some_subset():
    matrix = np.random.default_rng(0).normal(size=(8, 5))
    best = np.linalg.norm(np.linalg.svdvals(matrix)[2:])
    pairs = [matrix[:, pair] for pair in itertools.combinations(range(5), 2)]
    possible = (
        np.array([np.linalg.norm(matrix - pair @ np.linalg.pinv(pair) @ matrix) for pair in pairs]) / best
    )
    ratios = rounding.double_phase_ratios(scipy.sparse.csc_array(matrix), 2, 10, start=0)
    assert np.abs(ratios[:, None] - possible).min(axis=1).max() < 1e-9


def test_binarsity_beats_the_linear_baseline_on_a_step_and_no_row_is_in_both_parts(binarsity):
    generator, folder = np.random.default_rng(0), Path()
    x, kind = generator.normal(size=300), generator.choice(["a", "b"], 300)
    table = {"x": x, "kind": kind, "median_house_value": 100 * (abs(x) > 0.7) + 10 * (kind == "a") + x}
    pd.DataFrame(table).to_csv("t.csv", index=False)
    arguments = folder, CONFIGS / "housing.toml", Path("t.csv")
    baseline.split(*arguments)
    train, test = (set(pd.read_csv(f"{part}.csv")["x"]) for part in ("train", "test"))
    assert (len(train), len(test), len(train | test)) == (210, 90, 300)
    binarsity("fit", "train.csv", "--config", CONFIGS / "housing.toml", "--lambda", 0.5, "-o", "model.json")
    binarsity("predict", "model.json", "test.csv", "-o", "predictions.csv")
    baseline.report(*arguments)
    report = json.loads(Path("report.json").read_text())
    scores, (low, high) = report["scores"], report["difference"]
    assert low < scores["binarsity"] - scores["linear"] < high < 0
    assert scores["binarsity"] < 20 and 45 < scores["linear"] < 55


def test_the_interval_for_a_boosted_median_has_its_stated_coverage():
    ours = np.arange(1000.0)
    low, high = (int(rank) for rank in boosting.compare(ours, "boosted", 0)["range"])
    both = np.random.default_rng(0).exponential(size=(2, 1500, 1000))
    theirs = np.median(both[0].reshape(-1, 20, 50).min(axis=2), axis=1)
    ordered = np.sort(both[1])
    assert 0.98 < np.mean((ordered[:, low] <= theirs) & (theirs <= ordered[:, high])) < 0.999
