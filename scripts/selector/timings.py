"""The timings that `ferrolve-bench collect` writes, and how well a predictor chooses among them."""

import csv
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
import numpy.typing as npt

Floats = npt.NDArray[np.float64]

# The last column before the model's inputs.
BASELINE = "moving_microseconds"
# A pick counts as good within this share of the best time, or this many microseconds.
CLOSE_SHARE, CLOSE_MICROSECONDS = 0.03, 0.5


@dataclass(frozen=True)
class Matrix:
    """One matrix, with an entry in each array for each distinct storage."""

    set: str
    family: str
    flops: float
    formats: list[list[str]]
    weighed: npt.NDArray[np.bool_]
    microseconds: Floats
    baseline: Floats
    inputs: Floats

    @property
    def targets(self) -> Floats:
        """What a model learns: the time over that of moving the bytes, in doublings."""
        return np.log2(self.microseconds / self.baseline)

    def storage_of(self, name: str) -> int | None:
        """Where a format is among the storages, unless it was refused or left untimed."""
        return next((at for at, names in enumerate(self.formats) if name in names), None)


def read(path: Path) -> tuple[list[str], list[Matrix]]:
    """The names of the inputs, and the matrices."""
    with path.open(newline="") as file:
        lines = list(csv.DictReader(file))
    columns = list(lines[0])
    names = columns[columns.index(BASELINE) + 1 :]

    def matrix(group: list[dict[str, str]]) -> Matrix:
        def numbers(column: str) -> Floats:
            return np.array([float(line[column]) for line in group])

        first = group[0]
        return Matrix(
            set=first["set"],
            family=first["family"],
            flops=float(first["nnz"]) * (8 if first["dtype"].startswith("c") else 2),
            formats=[line["formats"].split() for line in group],
            weighed=numbers("weighed") > 0,
            microseconds=numbers("microseconds"),
            baseline=numbers(BASELINE),
            inputs=np.column_stack([numbers(name) for name in names]),
        )

    groups = groupby(lines, key=lambda line: line["matrix"])
    return names, [matrix(list(group)) for _, group in groups]


def pick(matrix: Matrix, predicted: Floats, among: Iterable[int] | None = None) -> int:
    """The storage with the least predicted time, of those that selection weighs."""
    times = matrix.baseline * np.exp2(predicted)
    places = range(len(times)) if among is None else among
    return min(places, key=lambda at: (not matrix.weighed[at], times[at]))


@dataclass(frozen=True)
class Score:
    """The mean of chosen / best time - 1, and the share of picks that are close to the best."""

    loss: float
    close: float

    @classmethod
    def of(cls, matrices: Sequence[Matrix], predictions: Sequence[Floats]) -> "Score":
        pairs = zip(matrices, predictions, strict=True)
        chosen = np.array([m.microseconds[pick(m, predicted)] for m, predicted in pairs])
        best = np.array([m.microseconds.min() for m in matrices])
        is_close = chosen - best <= np.maximum(CLOSE_SHARE * best, CLOSE_MICROSECONDS)
        return cls(float(np.mean(chosen / best - 1)), float(np.mean(is_close)))

    def __str__(self) -> str:
        return f"{self.loss:.3f}, {self.close:.1%}"
