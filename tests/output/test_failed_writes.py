import resource
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.policies import policies

FIT = "fit a.csv --target claims --lambda 0.1 -o m.json"


@contextmanager
def files_of_at_most(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        with pytest.MonkeyPatch.context() as patch:
            # A module that is first imported here would leave its bytecode cut short, for later runs to load.
            patch.setattr(sys, "dont_write_bytecode", True)
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize(
    ("command", "place", "remedy"),
    [
        ("select-columns a.csv -k 1 -o out", "out", "another output"),
        ("quadrature --space sobolev -k 40 -o out", "out/rule.csv", "another output"),
        ("binarize a.csv -o out.parquet", "out.parquet", "another output"),
        (f"{FIT} --memory 1KB", f"a temporary file in {tempfile.gettempdir()}", "TMPDIR"),
    ],
)
def test_a_failed_write_names_the_place_and_the_remedy(binarsity, command, place, remedy):
    policies(1500)[["age", "years", "claims"]].dropna().to_csv("a.csv", index=False)
    with files_of_at_most(600):
        said = binarsity(*command.split(), "--quiet", status=2).err
    assert f"error: {place}: cannot write here (File too large)" in said
    assert "ulimit -f" in said and remedy in said
    assert [path.name for path in Path().iterdir()] == ["a.csv"]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_standard_output_is_named():
    with open("/dev/full", "w") as full:
        command = [sys.executable, "-m", "binarsity_cli", "--version"]
        ended = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert ended.returncode == 2
    assert ended.stderr.startswith("error: standard output: cannot write here")
    assert "Free some space" in ended.stderr
