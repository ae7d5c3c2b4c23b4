"""Builds and runs the C programs, against NVIDIA's headers."""

import os
import subprocess
import sysconfig
from collections.abc import Iterable
from pathlib import Path

HERE = Path(__file__).resolve().parent
KINDS = "SDCZ"
LIBRARY = Path(
    os.environ.get("FERROLVE_CUSOLVER_LIBRARY") or HERE.parents[2] / "target/debug/libferrolve_cusolver.so"
).resolve()


def toolkit() -> tuple[Path, Path] | None:
    """The folders of NVIDIA's headers and libraries, from their wheels or else from the toolkit."""
    wheels = Path(sysconfig.get_path("platlib"), "nvidia/cu13")
    home = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
    for root, libraries in [(home, "lib64"), (wheels, "lib")]:
        if all((root / "include" / header).exists() for header in ["cusolverDn.h", "crt/host_defines.h"]):
            return root / "include", root / libraries
    return None


def compiled(sources: Iterable[Path], kind: str, folder: Path, *, on_host: bool) -> Path:
    """One object file, for one kind of scalar."""
    headers, _ = toolkit() or (None, None)
    target = folder / f"{kind}.o"
    flags = ["-O1", "-fPIC", "-fcx-limited-range", "-Wall", "-Wextra", "-Werror"]
    flags += [f"-DKIND={KINDS.index(kind)}", *["-DON_HOST"] * on_host, f"-I{HERE / 'programs'}"]
    subprocess.run(["cc", *flags, f"-isystem{headers}", "-r", *sources, f"-o{target}"], check=True)
    return target


def linked(unit: Path, *, is_ours: bool) -> Path:
    """The program, with our library or with NVIDIA's."""
    _, libraries = toolkit() or (None, None)
    target = unit.with_suffix(".ours" if is_ours else ".theirs")
    solver = str(LIBRARY) if is_ours else "-l:libcusolver.so.12"
    others = [
        "-l:libcusparse.so.12",
        "-l:libcudart.so.13",
        "-lm",
        f"-L{libraries}",
        f"-Wl,-rpath,{libraries}",
    ]
    subprocess.run(["cc", unit, f"-o{target}", solver, *others], check=True)
    return target


def preload() -> dict[str, str]:
    """The variable that puts our library ahead of any that are preloaded already."""
    return {"LD_PRELOAD": ":".join([str(LIBRARY), *os.environ.get("LD_PRELOAD", "").split()])}


def run(
    command: list[str | Path], *, preloads: bool = False, **environment: str
) -> subprocess.CompletedProcess[str]:
    environment = os.environ | environment | (preload() if preloads else {})
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300, check=False)
