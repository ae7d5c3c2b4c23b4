"""The machine, files and tuning."""

from __future__ import annotations

import ctypes
import os
import pathlib
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from . import _batches, _native
from ._arrays import Dense, common_type, deliver
from ._errors import InvalidArgumentError, warn
from ._factor import Path
from ._reports import Environment, ProfileStatus, TunedMatrix, TuningProgress
from ._sites import NUMPY, place_for
from ._sparse import Csr, SparseMatrix, deliver_sparse, is_sparse


def load_nvrtc() -> None:
    """Loads the NVRTC of NVIDIA's wheel, if that is installed, so that the loader then finds it by name."""
    if "FERROLVE_NVRTC" in os.environ:
        return
    for entry in sys.path:
        folder = pathlib.Path(entry, "nvidia", "cu13", "lib")
        with suppress(OSError):
            # An empty or relative entry is the working directory, which is no place to take a library from.
            if folder.is_absolute() and (folder / "libnvrtc.so.13").is_file():
                for library in (*folder.glob("libnvrtc-builtins.so.13*"), folder / "libnvrtc.so.13"):
                    ctypes.CDLL(str(library))
                return


def environment() -> Environment:
    """Looks for the driver and NVRTC, and opens each GPU.

    Example:
        >>> found = ferrolve.environment()
        >>> usable = [gpu.device for gpu in found.gpus if gpu.problem is None]
    """
    return _native.environment()


def release_memory(*, device: str | None = None) -> None:
    """Waits for a GPU, by default the first if there is one, and hands back the memory kept for reuse.

    That is at most an eighth of the GPU's. The driver takes it back by itself when another library in this
    process runs short, so this is for the sake of other processes.

    Example:
        >>> ferrolve.release_memory()
    """
    _native.release_memory(place_for(device))


def read(name: Path, *, dtype: Any = None, sparse: bool | None = None) -> Any:
    """Reads a `.mtx`, `.mtx.gz`, `.npy`, `.npz` or `.csv` file, or makes one like `gallery:matern:99`.

    Args:
        name: The file, or the name in the gallery.
        dtype: float32, float64, complex64 or complex128. The default is the source's.
        sparse: Whether to return SciPy's `csr_array` or a NumPy array. The default follows the source.

    Example:
        >>> ferrolve.read("gallery:matern:99", dtype="float32").shape
        (99, 99)
    """
    matrix, shape, doubts = _native.read(name, None if dtype is None else np.dtype(dtype).name, sparse)
    warn(doubts, UserWarning)
    return deliver_sparse(matrix, NUMPY) if isinstance(matrix, tuple) else deliver(matrix, NUMPY, shape)


def write(path: Path, a: Any) -> None:
    """Writes a vector, a matrix, a 3-D batch or a sparse matrix, in the format that the extension names.

    Example:
        >>> ferrolve.write("x.npy", [1.0, 2.0])
        >>> ferrolve.read("x.npy")
        array([1., 2.])
    """
    if is_sparse(a):
        csr = Csr("write", a)
        _native.write_sparse(path, csr.native(csr.working_type()))
        return
    given = Dense(a)
    if len(given.shape) not in (1, 2, 3):
        raise InvalidArgumentError(
            f"write: an array of shape {given.shape} is no vector, matrix or 3-D batch"
        )
    array = given.cast(common_type(given.site, given.dtype))
    _native.write(path, given.site.lend(_batches.stacked(array) if array.ndim == 3 else array), given.shape)


def tune(
    matrices: Mapping[str, SparseMatrix] | None = None,
    *,
    device: str | None = None,
    profile: Path | None = None,
    progress: Callable[[TuningProgress], object] | None = None,
) -> dict[str, TunedMatrix]:
    """Times formats and block sizes, and adds the findings to a profile that later calls follow.

    Args:
        matrices: Sparse matrices to time, by name. By default the device is timed on generated ones, which
            takes about a minute.
        device: `"cpu"`, `"cuda"` or `"cuda:N"`. The default is the first GPU, if there is one.
        profile: The file to add to, in place of the user's.
        progress: Gets a `TuningProgress` before each step.

    Returns:
        What was found for each of the matrices.

    Example:
        >>> a = ferrolve.read("gallery:poisson2d:10")
        >>> found = ferrolve.tune({"grid": a}, device="cpu", profile="profile.json")
        >>> ferrolve.operator(a, device="cpu", profile="profile.json").format == found["grid"].format
        True
    """
    given = {name: Csr("tune", a) for name, a in (matrices or {}).items()}
    named = [(name, a.native(a.working_type())) for name, a in given.items()]
    place = place_for(device, *(a.site for a in given.values()))

    def tell(done: int, total: int, activity: str) -> None:
        if progress is not None:
            progress(TuningProgress(done=done, total=total, activity=activity))

    return dict(
        zip(given, _native.tune(place, None if matrices is None else named, profile, tell), strict=True)
    )


def profile_status(*, device: str | None = None, profile: Path | None = None) -> ProfileStatus:
    """What the user's profile, or the one in this file, holds for a device.

    Example:
        >>> ferrolve.profile_status(device="cpu", profile="absent.json").is_tuned
        False
    """
    return _native.profile_status(place_for(device), profile)
