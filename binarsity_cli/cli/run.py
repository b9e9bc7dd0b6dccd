"""One run of a command: its threads and its voice on standard error."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TextIO

import typer

from binarsity_cli.api.listener import Listener, listening
from binarsity_cli.base import notices
from binarsity_cli.base.errors import InputError, printable
from binarsity_cli.base.spelling import as_flags
from binarsity_cli.cli.config import apply_configs
from binarsity_cli.cli.groups import Group
from binarsity_cli.cli.options import RUNNING
from binarsity_cli.parallel.threads import default_threads

_WITHOUT_EFFECT = ("output", "threads", "quiet", "config", "scheduler", "help_reading")
_FILE_METAVARS = ("DATA", "FILE", "F")


@dataclass(kw_only=True)
class Run(Listener):
    threads: int
    quiet: bool
    typed: frozenset[str] = frozenset()
    """The parameters that were given on the command line."""
    keeps_result: bool = False

    def spell(self, message: str) -> str:
        return as_flags(message)

    def show_summary(self, text: str) -> None:
        if not self.quiet:
            print("\n".join(printable(line) for line in text.split("\n")), file=sys.stderr)

    def show_note(self, message: str) -> None:
        self.show_summary(f"note: {message}")

    def show_warning(self, message: str) -> None:
        """`--quiet` does not hide it."""
        print(f"warning: {printable(message)}", file=sys.stderr)

    @contextmanager
    def progress(self, output: Path | None = Path()) -> Iterator[notices.Progress]:
        """Draws a bar when standard error is a terminal, unless it would garble rows on standard output."""
        is_standard_output = str(output or "-") == "-"
        if self.quiet or not sys.stderr.isatty() or (is_standard_output and not _is_file(sys.stdout)):
            yield notices.ignore
            return
        from rich.console import Console
        from rich.progress import BarColumn, Progress, SpinnerColumn, TimeElapsedColumn

        parts = SpinnerColumn(), "{task.description}", BarColumn(), TimeElapsedColumn()
        with Progress(*parts, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task("Starting", total=1.001)  # A finished task would stop its clock.
            yield lambda stage, fraction: bar.update(task, description=stage, completed=fraction)


def _is_file(stream: TextIO) -> bool:
    return stat.S_ISREG(os.fstat(stream.fileno()).st_mode)


def _marked(value: object, parameter: Any) -> object:
    """A file as a `Path`, so that a report can leave out its folder. Some flags take a file or names."""
    if isinstance(value, list | tuple):
        return [_marked(item, parameter) for item in value]
    if not isinstance(value, str):
        return value
    is_file = os.path.exists(value) and not os.path.isdir(value)
    return Path(value) if is_file or parameter.metavar in _FILE_METAVARS else value


def _start(
    context: typer.Context,
    threads: Annotated[int | None, RUNNING("N", "Threads to use.", default="all", min=1, max=4096)] = None,
    quiet: Annotated[bool, RUNNING("", "Hide summaries, notes and progress.", "--quiet", "-q")] = False,
    config: Annotated[
        list[Path] | None,
        RUNNING(
            "F.toml",
            "Read options from a file. Later files and flags override it.",
            callback=apply_configs,
            is_eager=True,
        ),
    ] = None,
) -> Run:
    for output in filter(None, map(context.params.get, ("output", "save_bins"))):
        if os.path.isfile(output) and any(path.samefile(output) for path in config or ()):
            raise InputError("the output would overwrite the config file.", "Choose another.", str(output))
    count = threads or default_threads()
    # numpy and pyarrow are imported after this point, and size their pools from these.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[variable] = str(count)
    options = {
        max(parameter.opts, key=len).lstrip("-").lower(): _marked(context.params[parameter.name], parameter)
        for parameter in context.command.params
        if parameter.name in context.params and parameter.name not in _WITHOUT_EFFECT
    }
    sources = {name: getattr(context.get_parameter_source(name), "name", "") for name in context.params}
    typed = frozenset(name for name in sources if sources[name] == "COMMANDLINE")
    run = Run(threads=count, quiet=quiet, options=options, typed=typed)
    context.with_resource(listening(run))  # The public functions now speak to the terminal.
    return run


RunOptions = Annotated[Run, Group(_start)]
