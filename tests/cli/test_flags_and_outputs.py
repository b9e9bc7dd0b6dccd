"""No flag is dropped in silence, and an output is what its name says."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer

from binarsity_cli.cli.main import root_command

FIT = "fit", "a.csv", "--target", "y", "--lambda", 0.01
BOX = "quadrature", "--range", "a=0:1", "--range", "b=0:2"


@pytest.fixture
def rows(binarsity):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        random.normal(size=(200, 6)).round(3), columns=["=1+1", "@b", "c;=2", "-1", "e", "f"]
    )
    frame["y"] = (frame.iloc[:, :4].sum(axis=1) > 0).astype(int)
    frame.to_csv("a.csv", index=False)
    return frame


@pytest.fixture
def model(binarsity, rows):
    binarsity(*FIT, "-o", "m.json")


def commands(group=None, words=()):
    for name, command in (group or root_command()).commands.items():
        if isinstance(command, typer.core.TyperGroup):
            yield from commands(command, (*words, name))
        else:
            yield (*words, name), command


def test_every_flag_of_one_value_is_refused_twice_and_every_switch_can_be_undone(binarsity):
    for words, command in commands():
        options = [item for item in command.params if item.param_type_name == "option" and not item.multiple]
        options = [option for option in options if not option.is_eager]  # Those print help and stop.
        assert all(option.secondary_opts for option in options if option.is_flag)
        for option in options[:: 1 + len(options) // 4]:
            first, second = option.opts[0], option.opts[-1]
            twice = (first, option.secondary_opts[0]) if option.is_flag else (first, 1, second, 2)
            said = binarsity(*words, *twice, status=2).err
            assert max(option.opts, key=len) in said and ("2 times" in said or "do not go together" in said)
    assert "with commas" in binarsity(*BOX, "-k", 8, "-k", 16, status=2).err


def test_config_files_layer_in_order_and_a_switch_can_be_turned_off(binarsity, rows):
    Path("a.toml").write_text('target = "y"\nbins = 4\nseed = 3\nlambda = 0.1\nquiet = true')
    Path("b.toml").write_text("bins = 8\nseed = 5")
    Path("loud.toml").write_text("quiet = false")
    layered = "fit", "a.csv", "-o", "m.json", "--config", "a.toml", "--config", "b.toml"
    assert "steps" not in binarsity(*layered, "--seed", 7).err
    fit = json.loads(Path("m.json").read_text())["fit"]
    assert (fit["bins"], fit["seed"], fit["lambda"]) == (8, 7, 0.1)
    assert "steps" in binarsity(*layered, "--no-quiet").err
    assert "steps" in binarsity(*layered, "--config", "loud.toml").err
    Path("bad.toml").write_text('threads = "many"')
    assert "error: bad.toml" in binarsity("fit", "--config", "bad.toml", *layered[1:], status=2).err


@pytest.mark.parametrize("space", [BOX, ("quadrature", "--space", "gaussian")], ids=["box", "space"])
def test_several_files_of_nodes_are_one_table(binarsity, space):
    random = np.random.default_rng(0)
    runs = pd.DataFrame(random.random((24, 2)), columns=["a", "b"] if space is BOX else ["x1", "x2"])
    runs["y"], runs["run"] = np.sin(runs.sum(axis=1)), range(24)
    runs.to_csv("all.csv", index=False)
    runs[:10].to_csv("first.csv", index=False, sep=";", decimal=",")
    runs[10:].iloc[:, ::-1].to_parquet("second.parquet", index=False)
    parts = "--nodes", "first.csv", "--nodes", "second.parquet"
    for flags in [("--values", "y"), *[("--values", "y", "--add", 4)] * (space is BOX)]:
        assert binarsity(*space, *parts, *flags).out == binarsity(*space, "--nodes", "all.csv", *flags).out
    runs[10:].drop(columns="y").to_parquet("second.parquet", index=False)
    assert 'second.parquet: no column "y"' in binarsity(*space, *parts, "--values", "y", status=2).err
    assert "twice" in binarsity(*space, "--nodes", "all.csv", "--nodes", "./all.csv", status=2).err


def test_a_space_refuses_a_second_column_of_values(binarsity):
    flags = "--space", "sobolev", "--nodes", "a.csv", "--values", "y", "--values", "z"
    assert "takes one column" in binarsity("quadrature", *flags, status=2).err


def test_a_missing_folder_is_made_unless_the_command_fails(binarsity, model):
    binarsity(*FIT, "-o", "new/models/m.json")
    assert Path("new/models/m.json").read_bytes() == Path("m.json").read_bytes()
    binarsity("predict", "m.json", "a.csv", "-o", "scores/p.parquet")
    assert len(pd.read_parquet("scores/p.parquet")) == 200
    before = set(Path().iterdir())
    binarsity("predict", "m.json", "a.csv", "--keep", "absent", "-o", "other/p.csv", status=2)
    binarsity("evaluate", "m.json", "absent.csv", "-o", "other/r.json", status=2)
    assert set(Path().iterdir()) == before


def test_a_report_leaves_no_file_of_an_earlier_one_but_spares_the_users(binarsity, rows):
    select = "select-columns", "a.csv", "-o", "d", "-k"
    binarsity(*select, "3,5")
    assert Path("d/curve.png").exists()
    Path("d/notes.txt").write_text("mine")
    binarsity(*select, 4)
    assert not Path("d/curve.png").exists()
    Path("d/columns.txt").write_text("edited")
    binarsity(*BOX, "-k", 8, "-o", "d")
    assert {file.name for file in Path("d").iterdir()} == {
        "report.json",
        "rule.csv",
        "notes.txt",
        "columns.txt",
    }
    binarsity("select-columns", "d/rule.csv", "-k", 1, "-o", "d")
    assert Path("d/rule.csv").exists()


@pytest.mark.parametrize(
    "arguments",
    [
        ("evaluate", "m.json", "a.csv", "-o", "r.xlsx"),
        ("evaluate", "m.json", "a.csv", "--json", "-o", "r.html"),
        ("drift", "m.json", "a.csv", "-o", "r.json.gz"),
        ("explain", "m.json", "--format", "csv", "-o", "r.xlsx"),
        ("binarize", "a.csv", "--save-bins", "r.csv"),
        (*FIT, "-o", "r.pkl"),
    ],
    ids=lambda arguments: f"{arguments[0]} {arguments[-1]}",
)
def test_a_name_that_promises_another_format_is_refused(binarsity, model, arguments):
    Path(arguments[-1]).write_text("precious")
    assert "but its name says" in binarsity(*arguments, status=2).err
    assert Path(arguments[-1]).read_text() == "precious"


def test_a_folder_is_not_named_like_a_table(binarsity):
    assert "is a folder" in binarsity(*BOX, "-k", 8, "-o", "nodes.csv", status=2).err


def test_names_and_labels_in_a_csv_are_never_formulas(binarsity, rows, model):
    def cells(*arguments):
        return list(csv.reader(io.StringIO(binarsity(*arguments).out)))

    scoring = "predict", "m.json", "a.csv", "--reasons", 1, "--keep", "=1+1"
    header, *scored = cells(*scoring)
    assert header == ["'=1+1", "prediction", "reason_1"]
    assert {row[2] for row in scored} >= {"'=1+1", "'@b", "c;'=2", "-1"}
    assert [float(row[0]) for row in scored] == rows["=1+1"].tolist()
    binarsity(*scoring, "-o", "p.parquet")
    stored = pd.read_parquet("p.parquet")
    assert stored.columns[0] == "=1+1" and "=1+1" in set(stored.reason_1)
    assert [row[2] == "" for row in scored] == stored.reason_1.isna().tolist()
    assert cells("binarize", "a.csv")[0][0].startswith("'=1+1")
    binarsity("select-columns", "a.csv", "-k", 2, "-o", "d")
    assert cells("reconstruct", "d", "a.csv")[0][:4] == ["'=1+1", "'@b", "c;'=2", "-1"]
    pd.DataFrame({"x": [0, 1, 2] * 9, "y": ["=A1", "-", "+b"] * 9}).to_csv("a.csv", index=False)
    binarsity(*FIT, "-o", "m.json")
    assert [row[0] for row in cells("predict", "m.json", "a.csv")[1:4]] == ["'=A1", "-", "'+b"]
