"""What calamine does not tell about a sheet."""

from dataclasses import dataclass, field

Position = tuple[int, int]
"""A row and a column."""


@dataclass
class Markup:
    """Rows and columns count from zero."""

    n_filled: int = 0
    last_row: tuple[int, str] = (0, "A1")
    last_column: tuple[int, str] = (0, "A1")
    """Each with the name of a filled cell in it."""
    errors: dict[int, dict[int, str]] = field(default_factory=dict)
    """By row and column, cells such as #N/A."""
    digits: dict[int, dict[int, int]] = field(default_factory=dict)
    """By row and column, the length to which a format such as 00000 pads a code."""
    percentages: set[int] = field(default_factory=set)
    """The columns with a number that is shown as a percentage."""
    uncomputed: dict[int, list[int]] = field(default_factory=dict)
    """By column, the rows of the formulas whose result was not saved."""
    merges: list[tuple[Position, Position]] = field(default_factory=list)
    """The first and the last cell of each merged range."""

    @property
    def n_spanned(self) -> int:
        return (self.last_row[0] + 1) * (self.last_column[0] + 1)


def cell_name(row: int, column: int) -> str:
    """Such as B3."""
    letters = ""
    while column >= 0:
        letters, column = chr(ord("A") + column % 26) + letters, column // 26 - 1
    return f"{letters}{row + 1}"
