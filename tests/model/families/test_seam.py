"""A family with a link of its own, added as a developer would: one file, and its name in the list."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

import binarsity_cli

SOURCE = """
import numpy as np

from binarsity_cli.model.families.family import Family
from binarsity_cli.model.families.links import Link


class Root(Family):
    name = "root"
    link = Link("score * score", np.square, np.sqrt)
    target_rule = "cannot be negative"

    def allows(self, target):
        return target >= 0

    def loss_and_slope(self, score, target):
        return (score - np.sqrt(target)) ** 2 / 2, score - np.sqrt(target)

    def curvature(self, score, target):
        return np.ones(len(score))


FAMILY = Root
"""


def test_a_new_family_fits_predicts_evaluates_explains_and_exports(tmp_path):
    package = shutil.copytree(Path(binarsity_cli.__file__).parent, tmp_path / "binarsity_cli")
    (package / "model/families/root.py").write_text(SOURCE)
    names = package / "model/families/__init__.py"
    names.write_text(names.read_text().replace("FAMILIES = (", 'FAMILIES = ("root", '))
    data = pd.DataFrame({"x": np.repeat([1, 2, 3], 2), "y": [1, 9, 16, 36, 49, 81]})
    data.to_csv(tmp_path / "t.csv", index=False)

    def run(line):
        command = [sys.executable, "-m", "binarsity_cli", *line.split()]
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    run("fit t.csv --target y --family root --lambda 0 -o m.json")
    expected = np.repeat([2, 5, 8], 2) ** 2  # Each bin's mean root, squared.
    assert list(map(float, run("predict m.json t.csv").split()[1:])) == pytest.approx(expected)
    assert json.loads(run("evaluate m.json t.csv --json"))["measures"]["deviance"] == pytest.approx(1)
    assert "prediction = score * score" in run("explain m.json")
    assert "prediction = score * score" in run("explain m.json --format html")
    query, database = run("explain m.json --format sql"), sqlite3.connect(":memory:")
    data.to_sql("data", database)
    for rows in (database.execute(query).fetchall(), duckdb.sql(query).fetchall()):
        assert [row[0] for row in rows] == pytest.approx(expected)
