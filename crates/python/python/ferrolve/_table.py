"""Tables of observations, whose columns have names."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _native
from ._errors import InvalidArgumentError, warn
from ._factor import Path


class Table:
    """Observations in delimited text, which `read_table` makes. Only the columns that are read need numbers.

    `table["depth"]` is a column, and `table[["depth", "salinity"]]` a matrix of them, as `fit` takes.
    A column goes by its name, or failing that its name in another letter case, or by its number from 0.
    """

    # Without this, Python would iterate by indexing, until that raised.
    __iter__ = None

    def __init__(self, native: _native.Table) -> None:
        self._native = native
        self.names: tuple[str | None, ...] = tuple(native.names)
        """That of each column, if it has one."""
        self.shape: tuple[int, int] = (native.rows, len(self.names))
        """The observations, and the columns."""

    def _position(self, column: str | int) -> int:
        if isinstance(column, str):
            return self._native.position(column)
        if column not in range(-self.shape[1], self.shape[1]):
            raise InvalidArgumentError(f"the table has {self.shape[1]} columns, and none is {column!r}")
        return int(column) % self.shape[1]

    def column(
        self, column: str | int, *, dtype: Any = "float64", gaps: bool = False
    ) -> np.ndarray[Any, Any]:
        """Its numbers. Text is an error that gives the line, as is a gap unless `gaps` makes it NaN."""
        numbers = self._native.column(self._position(column), np.dtype(dtype).name, bool(gaps))
        return np.from_dlpack(numbers)[:, 0]

    def is_numeric(self, column: str | int) -> bool:
        """Whether it has numbers in at least half of the cells that are filled, and in one at least."""
        return self._native.is_numeric(self._position(column))

    def line(self, row: int) -> int | None:
        """The line of the file that a row came from, counted from 1, if there is such a row."""
        return self._native.line(row) if 0 <= row < self.shape[0] else None

    def __getitem__(self, columns: str | int | Sequence[str | int]) -> np.ndarray[Any, Any]:
        if isinstance(columns, str | int | np.integer):
            return self.column(columns)
        return np.array([self.column(column) for column in columns]).reshape(len(columns), self.shape[0]).T

    def __contains__(self, name: object) -> bool:
        return name in self.names

    def __repr__(self) -> str:
        return f"<ferrolve.Table of {self.shape[0]} rows, with columns {self.names}>"


def read_table(path: Path) -> Table:
    """Reads a CSV file, or other delimited text, whose first line may name its columns.

    Example:
        >>> with open("survey.csv", "w") as file:
        ...     print("depth,site", "5,north", "20,south", sep="\\n", file=file)
        >>> ferrolve.read_table("survey.csv")["depth"]
        array([ 5., 20.])
    """
    native = _native.Table(path)
    warn(native.warnings, UserWarning)
    return Table(native)
