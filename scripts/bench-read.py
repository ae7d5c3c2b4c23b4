#!/usr/bin/env python3
"""Times Ferrolve's Matrix Market reader against scipy.io.mmread, and checks that they agree.

    cargo build --release -p ferrolve-io --example read && scripts/bench-read.py

Each reader times itself, so neither pays for starting a process. Ferrolve's time includes sorting
coordinates into compressed rows, which mmread leaves undone. Exits with 1 if Ferrolve is ever slower.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import numpy as np
import numpy.typing as npt
import scipy.io
import scipy.sparse

Matrix = npt.NDArray[np.float64] | scipy.sparse.coo_array
Symmetry = Literal["general", "symmetric"]


def cases(megabytes: int) -> Iterator[tuple[str, Matrix, Symmetry]]:
    """Yields the name, matrix and symmetry of files of about the given size."""
    rng = np.random.default_rng(0)
    side = int((megabytes * 1e6 / 21) ** 0.5)
    yield "array", rng.standard_normal((side, side)), "general"

    count = int(megabytes * 1e6 / 34)
    shape = (count // 10, count // 10)
    places = (rng.integers(shape[0], size=count), rng.integers(shape[1], size=count))
    values = rng.standard_normal(count)
    shuffled = scipy.sparse.coo_array((values, places), shape=shape)
    yield "coordinate, shuffled", shuffled, "general"
    yield "coordinate, by rows", shuffled.tocsr().tocoo(), "general"
    yield "coordinate, by columns", shuffled.tocsc().tocoo(), "general"
    yield "coordinate, symmetric", (shuffled + shuffled.T).tocsc().tocoo(), "symmetric"


def time_ferrolve(reader: Path, *files: Path) -> float:
    """Reads the first file, writes it to the second if given, and returns the reading's seconds."""
    return float(subprocess.check_output([reader, *files]))


def time_scipy(path: Path) -> float:
    start = time.perf_counter()
    matrix = scipy.io.mmread(path, spmatrix=False)
    seconds = time.perf_counter() - start
    del matrix
    return seconds


def agrees(reader: Path, path: Path) -> bool:
    """Whether both readers find exactly the same values."""
    theirs = scipy.io.mmread(path, spmatrix=False)
    if isinstance(theirs, np.ndarray):
        time_ferrolve(reader, path, path.with_suffix(".npy"))
        return bool(np.array_equal(np.load(path.with_suffix(".npy")), theirs))
    time_ferrolve(reader, path, path.with_suffix(".npz"))
    ours = scipy.sparse.csr_array(scipy.sparse.load_npz(path.with_suffix(".npz")))
    return bool((ours - theirs.tocsr()).count_nonzero() == 0)


def main() -> int:
    built = Path(__file__).resolve().parent.parent / "target/release/examples/read"
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--reader", type=Path, default=built, help="the example binary")
    parser.add_argument("--megabytes", type=int, default=100, help="size of each file")
    parser.add_argument("--runs", type=int, default=7, help="the best run counts")
    options = parser.parse_args()
    if not options.reader.is_file():
        parser.error(f"{options.reader} is missing; --help says how to build it")

    print(f"{'file':24}{'MB':>6}{'Ferrolve, s':>13}{'SciPy, s':>10}{'speed-up':>10}")
    slower = False
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "matrix.mtx"
        for name, matrix, symmetry in cases(options.megabytes):
            scipy.io.mmwrite(path, matrix, symmetry=symmetry)
            if not agrees(options.reader, path):
                sys.exit(f"{name}: the two readers disagree")
            runs = [(time_ferrolve(options.reader, path), time_scipy(path)) for _ in range(options.runs)]
            ours, theirs = np.min(runs, axis=0)
            size = path.stat().st_size / 1e6
            print(f"{name:24}{size:6.0f}{ours:13.3f}{theirs:10.3f}{theirs / ours:10.2f}")
            slower |= ours > theirs
    return int(slower)


if __name__ == "__main__":
    sys.exit(main())
