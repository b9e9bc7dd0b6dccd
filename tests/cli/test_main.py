import errno
import subprocess
import sys

import pytest

from binarsity_cli.base.errors import InputError
from binarsity_cli.base.version import __version__
from binarsity_cli.cli import main
from binarsity_cli.parallel.threads import default_threads, ordered_map


@pytest.fixture
def failing_with(monkeypatch):
    """Adds a command, `fail`, which raises the given error."""

    def add(error):
        def fail():
            raise error

        monkeypatch.setattr(main.app, "registered_commands", list(main.app.registered_commands))
        main.app.command()(fail)

    return add


def test_the_reading_flags_are_behind_one_line_of_help(binarsity):
    assert "--delimiter" not in binarsity("fit", "--help").out
    listed = binarsity("fit", "--help-reading").out
    assert "--delimiter" in listed and "--target" not in listed


def test_version_and_help(binarsity):
    assert binarsity("--version").out == f"binarsity {__version__}\n"
    assert "select-columns" in binarsity("-h").out
    assert "select-columns" in binarsity(status=2).out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["quadratur"], "Did you mean 'quadrature'"),
        (["quadrature", "--thread", "1"], "--threads"),
        (["quadrature", "--threads", "0"], "binarsity quadrature --help"),
        (["select-columns"], "DATA"),
    ],
)
def test_bad_usage_gets_a_short_message_and_status_2(binarsity, arguments, message):
    outcome = binarsity(*arguments, status=2)
    assert outcome.err.startswith("error: ")
    assert message in outcome.err
    assert (outcome.out, outcome.err.count("\n")) == ("", 2)


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (InputError("[red]\x1b[2J", "Fix it.", "f.csv"), "error: f.csv: [red]\\x1b[2J\n       Fix it.\n"),
        (MemoryError(), "out of memory"),
        (OSError(errno.ENOSPC, "No space left on device"), "TMPDIR"),
        (PermissionError(errno.EACCES, "Permission denied", "f.csv"), "error: f.csv: Permission denied.\n"),
    ],
)
@pytest.mark.usefixtures("fresh_commands")
def test_an_error_is_a_message_with_a_traceback_only_on_request(
    binarsity, failing_with, monkeypatch, error, message
):
    failing_with(error)
    monkeypatch.delenv("BINARSITY_TRACEBACK", raising=False)
    said = binarsity("fail", status=2).err
    assert message in said
    assert "Traceback" not in said
    monkeypatch.setenv("BINARSITY_TRACEBACK", "1")
    assert "Traceback" in binarsity("fail", status=2).err


@pytest.mark.usefixtures("fresh_commands")
def test_a_bug_has_a_status_of_its_own(failing_with, monkeypatch, capsys):
    failing_with(ZeroDivisionError("oops"))
    monkeypatch.setattr(sys, "argv", ["binarsity", "fail"])
    for step in ("_prepare_streams", "_stop_on_signals", "_discard_output"):
        monkeypatch.setattr(main, step, lambda: None)
    with pytest.raises(SystemExit, match="70"):
        main.main()
    assert "unexpected ZeroDivisionError: oops" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("variable", "expected"), [("", 3), ("2", 2), ("2,1", 2), ("64", 3), ("0", 3), ("x", 3)]
)
def test_default_threads_respect_affinity_and_omp_num_threads(monkeypatch, variable, expected):
    monkeypatch.setattr("loky.cpu_count", lambda: 3)
    monkeypatch.delenv("SLURM_CPUS_PER_TASK", raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", variable)
    assert default_threads() == expected


@pytest.mark.parametrize(("slurm", "openmp", "expected"), [("4", "", 4), ("4", "2", 2), ("64", "", 8)])
def test_default_threads_stay_within_a_slurm_allocation(monkeypatch, slurm, openmp, expected):
    monkeypatch.setattr("loky.cpu_count", lambda: 8)
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", slurm)
    monkeypatch.setenv("OMP_NUM_THREADS", openmp)
    assert default_threads() == expected


@pytest.mark.parametrize("threads", [1, 3])
def test_ordered_map_keeps_the_order_and_reads_little_ahead(threads):
    items = iter(range(100))
    outcomes = ordered_map(str, items, threads)
    assert [next(outcomes) for _ in range(10)] == list("0123456789")
    assert next(items) <= 10 + threads


def test_a_command_loads_neither_the_other_commands_nor_pandas(tmp_path):
    (data := tmp_path / "data.csv").write_text("a,b,c\n1,2,4\n3,1,1\n2,5,3\n")
    script = (
        "import sys; from binarsity_cli.cli.main import run; "
        "assert run(['select-columns', sys.argv[1], '-k', '1']) == 0; "
        "assert not {'binarsity_cli.cli.fit', 'pandas'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script, data], check=True)
