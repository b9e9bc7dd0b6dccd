import json
import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

from binarsity_cli import InputError, fit, load, predict, select_columns


@pytest.fixture
def claims():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"age": random.integers(18, 80, 400), "area": random.choice(["n", "s", None], 400)})
    table["years"] = random.uniform(0.5, 2, 400)
    table["count"] = random.poisson(table.years * (1 + 2 * (table.age < 30) + (table.area == "n")))
    return table.set_axis(range(1000, 600, -1))


def test_python_and_the_command_agree_on_everything(binarsity, claims):
    claims.to_parquet("c.parquet", index=False)
    flags = "--target count --family poisson --exposure years --decreasing age --special age=18 --bins 16"
    binarsity("fit", "c.parquet", *flags.split(), "-o", "command.json")
    options = {"family": "poisson", "decreasing": "age", "special": {"age": [18]}, "bins": np.int64(16)}
    for model in (
        fit(claims, "count", exposure="years", **options),
        fit(Path("c.parquet"), "count", exposure="years", **options),
        fit(claims[["age", "area"]], claims["count"], exposure=claims.years, **options),
    ):
        model.save("python.json")
        assert Path("python.json").read_bytes() == Path("command.json").read_bytes()
    binarsity("predict", "command.json", "c.parquet", "--contributions", "-o", "p.parquet")
    scored = pd.read_parquet("p.parquet").set_axis(claims.index)
    for data in (claims, "c.parquet", pa.table(claims)):
        np.testing.assert_array_equal(predict("command.json", data), scored.prediction)
    pd.testing.assert_frame_equal(model.contributions(claims), scored.drop(columns="prediction"))
    report = json.loads(binarsity("evaluate", "command.json", "c.parquet", "--json").out)
    del report["provenance"]
    assert load("command.json").evaluate(claims) == report
    assert pickle.loads(pickle.dumps(model)).explain() == binarsity("explain", "command.json").out


def test_arrays_take_their_target_and_exposure_separately(claims):
    ages, counts, years = claims[["age"]].to_numpy(), claims["count"].tolist(), claims.years.to_numpy()
    model = fit(ages, counts, family="poisson", exposure=years, strength=0.05)
    named = fit(claims, "count", columns=["age"], family="poisson", exposure="years", strength=0.05)
    assert model.columns == ["x0", "exposure"]
    np.testing.assert_array_equal(model.predict(ages, exposure=years), named.predict(claims))
    np.testing.assert_allclose(named.predict(claims, exposure=2 * years), 2 * named.predict(claims))
    assert model.evaluate(ages, counts, exposure=years)["measures"] == named.evaluate(claims)["measures"]


def test_an_array_does_not_displace_a_column_named_like_its_role():
    values = np.arange(40.0)
    model = fit(
        {"target": values, "Weight": values % 2}, values + 9 * (values % 2), weight=values + 1, strength=0.1
    )
    assert model.columns == ["target", "Weight"]


def test_numpy_scalars_and_masked_targets_are_understood(claims):
    counts = np.ma.masked_equal(claims["count"].to_numpy(), 0)
    saved = fit(
        claims[["age"]], counts, family="tweedie", power=np.float32(1.25), folds=np.int64(2)
    ).to_dict()
    assert (saved["power"], saved["validation"]["folds"], saved["fit"]["rows"]) == (1.25, 2, counts.count())


def test_an_unseen_level_warns_at_the_callers_line(claims):
    model = fit(claims, "count", columns="area", strength=0.01)
    with pytest.warns(UserWarning, match="unseen level") as caught:
        assert model.predict({"area": ["west"]}) == model.to_dict()["intercept"]
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda table: fit(table, table["count"]), "also a column"),
        (lambda table: fit(table, [1, 2]), "400 rows"),
        (lambda table: fit(table, None), "target"),
        (lambda table: fit(table, "count", seed=None), "`seed`: None is not allowed"),
        (lambda table: fit(table, "cuont"), 'Did you mean "count"'),
        (lambda table: fit("t.csv", [1, 2]), "cannot be combined"),
        (lambda table: fit(table, "count", threads=0), "threads"),
        (lambda table: fit(table, "count", strength=float("nan")), "not allowed"),
        (lambda table: fit(sparse.eye(3), [1, 2, 3]), "sparse"),
        (lambda table: fit(table, "count", strength=9).predict(table, exposure=table.years), "without one"),
        (lambda table: fit(table, "count", strength=9).explain("pdf"), "unknown"),
        (lambda table: select_columns(table, 1.5), "whole number"),
        (lambda table: select_columns(table, 1, impute="median"), "unknown"),
    ],
)
def test_bad_input_raises_input_error(claims, call, message):
    with pytest.raises(InputError, match=message):
        call(claims)


def test_select_columns_reports_the_true_ratio_for_every_kind_of_data(tmp_path):
    matrix = np.random.default_rng(0).normal(size=(30, 8))
    np.save(tmp_path / "m.npy", matrix)
    subset = select_columns(matrix, 3)
    chosen = matrix[:, subset.indices]
    residual = np.linalg.norm(matrix - chosen @ np.linalg.lstsq(chosen, matrix)[0])
    assert subset.frobenius_ratio == pytest.approx(residual / np.linalg.norm(np.linalg.svdvals(matrix)[3:]))
    for data in (sparse.csr_array(matrix), tmp_path / "m.npy", matrix.tolist()):
        assert select_columns(data, 3).indices == subset.indices
    frame = pd.DataFrame(matrix, columns=list("abcdefgh"))
    assert select_columns(frame, 3).columns == list(frame.columns[subset.indices])


def test_the_package_imports_lightly_and_names_the_missing_extra():
    script = """
import sys
sys.modules["sklearn"] = None
import binarsity_cli
assert "numpy" not in sys.modules
from binarsity_cli import *
print(fit.__name__)
from binarsity_cli import Binarizer
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.stdout == "fit\n" and ".[sklearn]" in run.stderr.splitlines()[-1]


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs" / "python.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)), {})
    assert load("model.json").columns
