"""Aligned tables of plain text."""

from collections.abc import Sequence

from rich.cells import cell_len

from binarsity_cli.base.errors import printable


def text_table(header: Sequence[str], rows: Sequence[Sequence[str]], align: str) -> str:
    """Columns side by side; `align` has one `<` or `>` for each. Cells are shown literally and never cut."""
    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    rules = ["-" * min(width, 100) if name else "" for name, width in zip(header, widths, strict=True)]
    lines.insert(1, rules)
    return "\n".join("  ".join(map(_pad, line, widths, align)).rstrip() for line in lines)


def _pad(cell: str, width: int, side: str) -> str:
    padding = " " * (width - cell_len(cell))
    return cell + padding if side == "<" else padding + cell
