"""The command as a process: pipes, signals, a full disk and a bare environment."""

import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import parquet

COMMAND = [sys.executable, "-m", "binarsity_cli"]
ROWS = "".join(f"{n % 17},{'äb'[n % 2]},{n % 17 + n % 2 + n % 5}\n" for n in range(100))
TABLE = "größe,g,y\n" + ROWS


@pytest.fixture(autouse=True)
def files(binarsity):
    """A small table, a long one and a model, in an otherwise empty folder that is also TMPDIR."""
    Path("t.csv").write_text(TABLE, encoding="utf-8")
    Path("long.csv").write_text(TABLE + ROWS * 500, encoding="utf-8")
    binarsity("fit", "t.csv", "--target", "y", "--lambda", 0.01, "-o", "m.json")
    Path("out.csv").write_text("earlier")
    return set(os.listdir())


def start(*arguments, environment=None, **options):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    env = os.environ | {"TMPDIR": os.getcwd()} | (environment or {})
    return subprocess.Popen([*COMMAND, *arguments], env=env, **pipes | options)


def test_a_closed_pipe_ends_the_command_quietly():
    with start("predict", "m.json", "long.csv", environment={"PYTHONUNBUFFERED": "1"}) as process:
        assert process.stdout.readline() == b"prediction\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_the_earlier_output_and_no_temporary_file(files, number):
    def heed():
        signal.signal(number, signal.SIG_DFL)  # The tests themselves may run under nohup.

    with start("binarize", "-", "-o", "out.csv", preexec_fn=heed) as process:
        process.stdin.write(TABLE.encode())
        process.stdin.flush()
        while not any(Path().glob("binarsity-*/input")):
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(number)
        assert (process.wait(), process.stderr.read()) == (128 + number, b"")
    assert (set(os.listdir()), Path("out.csv").read_text()) == (files, "earlier")


@pytest.mark.parametrize("output", ["out.csv", "out.parquet"])
def test_a_write_that_fails_midway_leaves_the_earlier_output(files, output):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    with start("predict", "m.json", "long.csv", "-o", output, preexec_fn=fill_disk) as process:
        said = process.communicate()[1].decode()
    assert (process.returncode, said.count("\n")) == (2, 2)
    assert said.startswith(f"error: {output}: cannot write here")
    assert (set(os.listdir()), Path("out.csv").read_text()) == (files, "earlier")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_standard_output_is_an_error():
    with open("/dev/full", "w") as full, start("predict", "m.json", "t.csv", stdout=full) as process:
        said = process.communicate()[1]
    assert (process.returncode, said.count(b"\n")) == (2, 2)
    assert b"No space left" in said


def test_a_late_error_leaves_the_earlier_output(binarsity, files, monkeypatch):
    monkeypatch.setattr("binarsity_cli.tables.limits.BATCH_BYTES", 1 << 16)
    Path("long.csv").write_text(TABLE + ROWS * 500 + "12k,b,1\n", encoding="utf-8")
    assert "line 50102" in binarsity("predict", "m.json", "long.csv", "-o", "out.csv", status=2).err
    assert (set(os.listdir()), Path("out.csv").read_text()) == (files, "earlier")


def test_an_input_is_not_overwritten(binarsity):
    assert "overwrite an input" in binarsity("predict", "m.json", "t.csv", "-o", "./t.csv", status=2).err
    assert Path("t.csv").read_text(encoding="utf-8") == TABLE


def test_it_runs_under_the_c_locale_without_a_home(binarsity):
    arguments = ("predict", "m.json", "-", "--keep", "größe,g", "-o", "/dev/stdout")
    bare = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "HOME": os.devnull}
    with start(*arguments, environment=bare) as process:
        out, err = process.communicate(TABLE.encode())
    assert (out.decode(), err) == (binarsity("predict", "m.json", "t.csv", "--keep", "größe,g").out, b"")


def test_help_has_no_colour_off_a_terminal():
    with start(
        "--help", environment={"GITHUB_ACTIONS": "true", "FORCE_COLOR": "", "TERM": "xterm"}
    ) as process:
        out = process.communicate()[0]
    assert b"predict" in out
    assert b"\x1b" not in out


def test_fitting_and_scoring_never_import_pandas():
    table = pa.table({"größe": [1.5, None] * 20, "g": ["a", "b", "c", None] * 10, "y": range(40)})
    parquet.write_table(table, "t.parquet")
    script = """
import sys
from binarsity_cli.cli.main import run
for name in ("t.csv", "t.parquet"):
    assert run(["fit", name, "--target", "y", "-o", "m.json"]) == 0
    assert run(["predict", "m.json", name, "--keep", "g", "-o", "out" + name]) == 0
assert "pandas" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
