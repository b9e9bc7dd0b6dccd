"""A warning that quotes cells, which helps at the terminal and must not reach a saved report."""

from typing import Self


class Confidential(str):
    public: str
    """The same warning without the cells."""

    def __new__(cls, message: str, public: str = "") -> Self:
        warning = super().__new__(cls, message)
        warning.public = public
        return warning
