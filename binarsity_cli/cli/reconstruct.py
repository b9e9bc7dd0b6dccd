"""`binarsity reconstruct`."""

from pathlib import Path
from typing import Annotated

import typer

from binarsity_cli.api.reading import read_options
from binarsity_cli.cli.options import KeepOption, OutputOption
from binarsity_cli.cli.reading import ReadingOptions
from binarsity_cli.cli.run import RunOptions
from binarsity_cli.cli.select_columns import MatrixArgument, VariableOption


def reconstruct(
    panel_path: Annotated[
        Path,
        typer.Argument(metavar="PANEL.json", help="A panel written by select-columns -o, or its folder."),
    ],
    data: MatrixArgument,
    reading: ReadingOptions,
    run: RunOptions,
    output: OutputOption = None,
    keep: KeepOption = None,
    variable: VariableOption = None,
) -> None:
    """Rebuild every column of new rows from the few that a panel measures."""
    from binarsity_cli.output.writers import table_writer
    from binarsity_cli.subset.input.source import open_source
    from binarsity_cli.subset.panel import reconstruction
    from binarsity_cli.subset.panel.panel_file import FILE_NAME, load_panel

    panel_path = panel_path / FILE_NAME if panel_path.is_dir() else panel_path
    panel = load_panel(panel_path)
    with (
        open_source(data, read_options(**reading), variable, run.note, run.warn, single_pass=True) as source,
        table_writer(output, (panel_path, data)) as writer,
        run.progress(output) as advance,
    ):
        kept = source.resolve_all(keep, "--keep")
        reconstruction.reconstruct(panel, source, kept, writer, run.note, run.warn, advance)
