"""The `binarsity` command: its errors, exit statuses and signals.

Command modules import numpy and the rest only once they run.
"""

import gc
import io
import os
import signal
import sys
import time
from contextlib import suppress
from importlib import import_module
from typing import Annotated

import typer

from binarsity_cli.base.errors import InputError, printable
from binarsity_cli.base.version import __version__
from binarsity_cli.base.writes import NO_ROOM
from binarsity_cli.cli.config import origin
from binarsity_cli.cli.flags import Command
from binarsity_cli.cli.groups import expand_groups
from binarsity_cli.cli.options import tidy_help
from binarsity_cli.output.files import standard_output

_COMMANDS = (
    "binarize",
    "fit",
    "predict",
    "evaluate",
    "drift",
    "explain",
    "combine",
    "compare",
    "select-columns",
    "reconstruct",
    "quadrature",
    "oracle-check",
)
"""Each is a function, or a `Typer` of several, in the module of the same name."""
_HELP = ["--help", "-h"]
_BAD_INPUT = 2
_BUG = 70
_KILLED = 128
"""Plus the signal's number, as shells report it."""
_SIGPIPE = 13
_TRACEBACK = "BINARSITY_TRACEBACK"
_CLEANUP_SECONDS = 2.0

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": _HELP},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"binarsity {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    """Readable step models, column subset selection and kernel quadrature."""


def run(arguments: list[str]) -> int:
    """Run one command line and return its exit status."""
    try:
        status = _invoke(arguments or ["--help"])
        sys.stdout.flush()
        return status if arguments else _BAD_INPUT
    except BrokenPipeError:
        return _KILLED + _SIGPIPE
    except InputError as error:
        _report(str(error))
    except typer.TyperException as error:
        _report(_usage_message(error))
    except MemoryError:
        _report("out of memory.\nUse fewer rows, columns, bins or threads, or a machine with more memory.")
    except OSError as error:
        _report(_system_message(error))
    return _BAD_INPUT


def root_command(first_word: str = "") -> typer.core.TyperGroup:
    """To start quickly it has only the command that the word names, or all of them if it names none."""
    commands = typer.Typer()
    for name in [first_word] if first_word in _COMMANDS else _COMMANDS:
        identifier = name.replace("-", "_")
        command = getattr(import_module(f"binarsity_cli.cli.{identifier}"), identifier)
        if isinstance(command, typer.Typer):
            commands.add_typer(command, name=name)
        elif first_word in _HELP:  # The list of commands shows none of their flags.
            commands.command(name, help=command.__doc__)(lambda: None)
        else:
            commands.command(name, cls=Command)(expand_groups(command))
    root = typer.main.get_group(app)
    root.commands.update(typer.main.get_group(commands).commands)
    tidy_help(root)
    return root


def _invoke(arguments: list[str]) -> int:
    # Calling `app` would turn a closed pipe into status 1, which here means a failed check.
    command = root_command(arguments[0])
    try:
        with command.make_context("binarsity", list(arguments)) as context:
            command.invoke(context)
    except typer.Exit as stop:
        return stop.exit_code
    return 0


def _usage_message(error: typer.TyperException) -> str:
    context = getattr(error, "ctx", None)
    config = origin(context, getattr(error, "param", None))
    command = context.command_path if context else "binarsity"
    return str(InputError(error.format_message(), f"Run `{command} --help` for the options.", config))


def _system_message(error: OSError) -> str:
    is_full = error.errno in NO_ROOM
    remedy = "Free some space. Temporary files go to the folder that TMPDIR names." if is_full else ""
    return str(InputError(f"{error.strerror or error}.", remedy, str(error.filename or "")))


def _report(message: str) -> None:
    """Call it while handling the exception."""
    with suppress(OSError):
        if os.environ.get(_TRACEBACK, "0") not in ("", "0"):
            import traceback

            traceback.print_exc()
        lines = map(printable, message.split("\n"))
        print("error: " + "\n       ".join(lines), file=sys.stderr)


class _Stopped(BaseException):
    """A signal. As an exception it passes through every `with` block, which removes temporary files."""


def _stop_on_signals() -> None:
    deadline = 0.0

    def stop(number: int, _frame: object) -> None:
        # `timeout` and batch systems send a signal twice, and the second must not cut the cleanup short.
        nonlocal deadline
        if time.monotonic() >= deadline:
            deadline = time.monotonic() + _CLEANUP_SECONDS
            raise _Stopped(number)

    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number is not None and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, stop)


def _prepare_streams() -> None:
    if sys.getfilesystemencoding() == "ascii" and not sys.flags.utf8_mode:
        # Under a strict C locale, names in arguments and in files would otherwise never match.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # Closed by the caller. `print` would fall back on standard output.
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        # With PYTHONUNBUFFERED, `sys.stdout.buffer` is a raw file, which may write only a part of its data.
        sys.stdout = standard_output()
        if not os.environ.get("FORCE_COLOR"):
            # Each would colour the help even in a pipe; with an older rich, even an empty FORCE_COLOR.
            for variable in ("GITHUB_ACTIONS", "PY_COLORS", "FORCE_COLOR"):
                os.environ.pop(variable, None)


def _discard_output() -> None:
    """Drop what is still buffered, so that Python's last flush neither fails nor blocks."""
    for stream in (sys.stdout, sys.stderr):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def main() -> None:
    # Imports make many objects and few cycles. Searching them seldom, and not at all on exit (`gc.freeze`
    # below), saves about 120 ms of a small `fit` or `predict`.
    gc.set_threshold(100_000)
    _prepare_streams()
    try:
        _stop_on_signals()
        status = run(sys.argv[1:])
        with suppress(OSError, InputError):
            sys.stdout.flush()
    except _Stopped as stopped:
        status = _KILLED + stopped.args[0]
    except Exception as error:
        _report(
            f"unexpected {type(error).__name__}: {error}\nThis is a bug. {_TRACEBACK}=1 shows where it is."
        )
        status = _BUG
    if status:
        _discard_output()
    gc.freeze()
    sys.exit(status)
