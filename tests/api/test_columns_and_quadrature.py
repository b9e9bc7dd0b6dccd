"""select_columns, reconstruct, quadrature and oracle_check give what their commands give."""

import json
import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pyarrow import csv
from scipy import sparse

from binarsity_cli import InputError, Panel, oracle_check, quadrature, reconstruct, select_columns

BOX = {"a": (0, 2), "b": ("log", 0.1, 10.0)}
BOX_FLAGS = "--range", "a=0:2", "--range", "b=log:0.1:10.0"


@pytest.fixture(autouse=True)
def _without_drawing(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda _figure, path: path.touch())


@pytest.fixture
def sensors():
    random = np.random.default_rng(0)
    cells = random.normal(size=(40, 2)) @ random.normal(size=(2, 6)) + 0.1 * random.normal(size=(40, 6))
    table = pd.DataFrame(cells, range(100, 140), list("abcdef")).assign(site="north")
    table.to_csv("sensors.csv", index=False)
    return table


def read(path):
    return csv.read_csv(path).to_pandas()


def report(folder):
    return json.loads(Path(folder, "report.json").read_text())


def assert_same_folders(first, second):
    """But for the provenance, which records each option as it was written."""
    files = [
        {file.name: file.read_bytes() for file in Path(folder).iterdir()}
        | {"report.json": report(folder) | {"provenance": None}}
        for folder in (first, second)
    ]
    assert files[0] == files[1]


def test_a_selection_and_its_panel_are_the_commands(binarsity, sensors, capfd):
    flags = "-k", "1,2", "--standardize", "--forbid", "a", "--method", "dpp-swap,greedy", "--keep", "site"
    command = binarsity("select-columns", "sensors.csv", *flags, "--reduced", "few.csv", "-o", "command")
    binarsity("reconstruct", "command", "few.csv", "--keep", "site", "-o", "all.csv")
    chosen = select_columns(sensors, [2, 1], standardize=True, forbid="a", method=["dpp-swap", "greedy"])
    chosen.save("python")
    assert_same_folders("command", "python")
    assert command.err.endswith(f"{chosen}\n")
    assert chosen.curve.to_dict("records") == chosen.to_dict()["curve"] == report("command")["curve"]
    assert sorted(chosen.contributions["column"]) == chosen.columns == chosen.panel.columns
    saved = json.loads(Path("command/panel.json").read_text())["columns"]
    assert chosen.panel.expected_errors.to_dict() == {each["name"]: each["expected_error"] for each in saved}
    chosen.panel.save("panel.json")
    for panel in (chosen, chosen.panel, "panel.json", Panel.load("command")):
        rebuilt = reconstruct(panel, sensors[["site", *chosen.columns]], keep="site")
        pd.testing.assert_frame_equal(rebuilt, read("all.csv").set_axis(sensors.index), rtol=1e-12)
    assert reconstruct("python", Path("few.csv"), keep=["site"], output="streamed.csv") is None
    assert Path("streamed.csv").read_bytes() == Path("all.csv").read_bytes()
    assert capfd.readouterr() == ("", "")


def test_a_saved_selection_has_every_draws_spectral_error_and_spares_its_input(sensors):
    cells = sensors.drop(columns="site").to_numpy()
    chosen = pickle.loads(pickle.dumps(select_columns(cells, 2, method="uniform", draws=4, threads=2)))
    for draw in chosen.to_dict()["draws"]:
        columns = cells[:, draw["indices"]]
        residual = cells - columns @ np.linalg.lstsq(columns, cells)[0]
        assert draw["spectral_residual"] == pytest.approx(np.linalg.norm(residual, 2))
    Path("out").mkdir()
    Path("out/columns.txt").write_text("c\n")
    with pytest.raises(InputError, match="overwrite an input"):
        select_columns("sensors.csv", 2, include=Path("out/columns.txt")).save("out")


def test_reading_options_apply_to_an_array(sensors):
    cells = sensors.drop(columns="site").to_numpy(copy=True)
    cells[3, 2] = -999
    assert select_columns(cells, 2, missing=-999, impute="mean").to_dict()["imputed_cells"] == 1


def test_a_box_is_proposed_integrated_and_interpolated_as_by_the_command(binarsity):
    runs = quadrature(BOX, 32).rule
    assert runs.to_csv(index=False, lineterminator="\n") == binarsity("quadrature", *BOX_FLAGS, "-k", 32).out
    runs["y"] = runs.a**2 + np.log(runs.b)
    runs.to_csv("runs.csv", index=False)
    Path("points.csv").write_text("a,b\n1,1\n")
    flags = "--nodes", "runs.csv", "--values", "y", "--at", "points.csv", "--add", 3
    command = binarsity("quadrature", *BOX_FLAGS, *flags, "-o", "command")
    result = quadrature(BOX, nodes="runs.csv", values="y", at=Path("points.csv"), add=3, output="python")
    assert_same_folders("command", "python")
    assert (command.out, command.err) == (f"{result.integral!r}\n", f"{result}\n")
    assert result.interval[0] < 4 / 3 < result.interval[1] and list(result.sensitivity) == ["a", "b"]
    arrays = quadrature(BOX, nodes=runs[["a", "b"]].to_numpy(), values=list(runs.y), at=[[1, 1]])
    assert arrays.integrals == {"value": result.integral}
    series = quadrature(BOX, nodes=runs, values={"y": runs.y, "a": runs.a**2})
    assert series.integrals == {"y": result.integral, "a_": pytest.approx(4 / 3)}
    assert arrays.interpolant.equals(result.interpolant)
    assert arrays.interpolant["value"][0] == pytest.approx(1, abs=1e-3)


def test_a_space_is_compared_and_integrated_as_by_the_command(binarsity):
    flags = "--space", "sobolev", "--order", 3, "-k", "8,16", "--method", "dpp,grid", "--draws", 2
    binarsity("quadrature", *flags, "-o", "command")
    compared = quadrature(space="sobolev", order=3, k=[8, 16], method=["dpp", "grid"], draws=2)
    compared.save("python")
    assert_same_folders("command", "python")
    pd.testing.assert_frame_equal(compared.convergence, read("command/convergence.csv"))
    nodes = compared.rule["x1"].to_numpy()
    result = quadrature(space="sobolev", order=3, nodes=nodes, values=np.cos(2 * np.pi * nodes) ** 2)
    assert result.integral == pytest.approx(0.5, abs=1e-5)
    assert result.error_bound == pytest.approx(compared.error_bound)


@pytest.mark.parametrize(
    ("subject", "options"),
    [
        ("least-squares", {"rows": 100, "features": 2, "replicates": 3, "sizes": "100"}),
        ("logistic", {"rows": 100, "features": 2, "replicates": 2, "sizes": "100"}),
        ("columns", {"k": 1, "draws": 3}),
        ("quadrature", {"space": "sobolev", "order": 3, "k": "15", "draws": 5, "impostor": "equal-weights"}),
    ],
)
def test_an_oracle_check_has_the_commands_defaults_table_and_status(binarsity, subject, options):
    result = oracle_check(subject, **options)
    flags = [
        word for name, value in options.items() for word in ("-k" if name == "k" else f"--{name}", value)
    ]
    command = binarsity("oracle-check", subject, *flags, "-o", "out", status=int(result.violated))
    assert result.violated == ("impostor" in options) == (result.checks["verdict"] == "violated").any()
    assert command.out == f"{result}\n"
    assert result.to_dict() | {"provenance": None} == report("out") | {"provenance": None}
    recorded = result.to_dict()["provenance"]["options"]
    typed = {flag: value for flag, value in report("out")["provenance"]["options"].items() if value}
    assert typed.items() <= recorded.items()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda table: select_columns(table), "`k=10`"),
        (lambda table: select_columns(table, 2, draws=1.5), '`draws`: "1.5" is not a whole number'),
        (lambda table: select_columns(table, 2, draws=None), "`draws`"),
        (lambda table: select_columns(table, explained="most"), "`explained`"),
        (lambda table: select_columns(table, 2, axis=0), "`axis`"),
        (lambda table: select_columns(table, 2, seed=-1), "`seed`"),
        (lambda table: select_columns(table, 2, variable="X"), "`variable`"),
        (lambda _: select_columns(sparse.eye_array(3), 1, missing=0), "`missing` applies to tables"),
        (lambda table: reconstruct(select_columns(table, 2, axis="rows"), table), "only columns make"),
        (lambda table: reconstruct(table, table), "a DataFrame is not a panel"),
        (lambda _: quadrature(BOX, 8, dim=2), "`dim` and `range` do not go together"),
        (lambda _: quadrature({"a": (2, 1)}, 8), "reversed"),
        (lambda _: quadrature(BOX, 8, values=[1.0]), "`values` needs `nodes`"),
        (lambda _: quadrature(BOX, nodes=np.ones((9, 3))), "shape (9, 3)"),
        (lambda _: quadrature(BOX, nodes=np.ones((9, 2)), values=[1.0]), "the data has 9 rows"),
        (lambda _: quadrature(space="sobolev", order=1.5, k=4), "`order`"),
        (lambda _: oracle_check("ridge"), "least-squares, logistic"),
        (lambda _: oracle_check("columns", noise=2), "`noise` does not apply"),
        (lambda _: oracle_check("logistic", impostor="uniform"), "zero, algorithm-2"),
    ],
)
def test_bad_arguments_are_refused_by_their_names(sensors, call, message):
    with pytest.raises(InputError, match=re.escape(message)):
        call(sensors)


@pytest.mark.xdist_group("cluster")
def test_dask_gives_the_same_selection(sensors, cluster):
    from distributed import Client, get_task_stream

    sensors.to_parquet("sensors.parquet", index=False, row_group_size=10)
    path = Path("sensors.parquet").absolute()
    with Client(cluster, set_as_default=False) as client, get_task_stream(client) as stream:
        remote = select_columns(path, 2, scheduler=cluster.scheduler_address)
    assert len(stream.data) >= 4
    assert remote.to_dict() == select_columns(path, 2).to_dict()


def test_the_manuals_examples_print_what_it_shows(capsys):
    manual = (Path(__file__).parents[2] / "docs" / "python-columns.md").read_text("utf-8")
    examples = re.findall(r"```python\n(.*?)```\n\n```text\n(.*?)```", manual, re.DOTALL)
    assert len(examples) == manual.count("```python")
    for code, shown in examples:
        exec(code, {})
        assert capsys.readouterr().out == shown
