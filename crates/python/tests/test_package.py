"""The package as a whole: imports, the command, files, tuning, and the manual."""

import copy
import doctest
import gc
import importlib.metadata
import inspect
import json
import os
import pickle
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from kinds import framework, lack
from matrices import assert_close, poisson, positive, random

import ferrolve

MANUAL = Path(__file__).parents[3] / "docs" / "python.md"
WITH_EXAMPLES = [
    path for path in sorted(Path(ferrolve.__file__).parent.glob("*.py")) if b">>>" in path.read_bytes()
]


def python(*arguments):
    """Runs Python with this copy of the package, and with nothing that says where NVRTC is."""
    hints = ("FERROLVE_NVRTC", "VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH", "LD_LIBRARY_PATH")
    variables = {name: value for name, value in os.environ.items() if name not in hints}
    variables["PYTHONPATH"] = str(Path(ferrolve.__file__).parents[1])
    return subprocess.run(
        [sys.executable, *arguments], env=variables, capture_output=True, text=True, check=False
    )


def test_no_other_framework_is_imported():
    code = (
        "import sys, ferrolve; ferrolve.solve([[2]], [1]); ferrolve.cg(lambda x: x, [1]); print(*sys.modules)"
    )
    modules = set(python("-c", code).stdout.split())
    assert "numpy" in modules
    assert not modules & {"torch", "cupy", "jax", "scipy"}


def test_the_nvrtc_of_nvidias_wheel_is_found():
    try:
        release = importlib.metadata.version("nvidia-cuda-nvrtc")
    except importlib.metadata.PackageNotFoundError as error:
        lack("nvrtc", error)
    found = python("-c", "import ferrolve; print(*ferrolve.environment().nvrtc)")
    assert found.stdout.split() == release.split(".")[:2], found.stderr


def test_the_command():
    done = python("-m", "ferrolve", "solve", "gallery:matern:50", "--json", "--device", "cpu")
    assert (done.returncode, json.loads(done.stdout)["method"]) == (0, "cholesky")
    assert python("-m", "ferrolve", "solve").returncode == 2


def test_all_that_is_public_is_documented():
    for name in ferrolve.__all__:
        value = getattr(ferrolve, name)
        members = [
            member for key, member in vars(value).items() if not key.startswith("_") and callable(member)
        ]
        assert all(part.__doc__ for part in (value, *members)), name


def test_errors_have_the_usual_bases_and_survive_pickling():
    errors = [getattr(ferrolve, name) for name in ferrolve.__all__ if name.endswith("Error")]
    errors.remove(ferrolve.FerrolveError)
    assert all(issubclass(error, np.linalg.LinAlgError | ValueError | MemoryError) for error in errors)
    with pytest.raises(ferrolve.SingularMatrixError) as caught:
        ferrolve.lu(np.ones((2, 2)))
    assert pickle.loads(pickle.dumps(caught.value)).pivot == 2


def test_a_pickled_report_names_nothing_private():
    report = ferrolve.cg(poisson(3), np.ones(9), M="jacobi", return_report=True)[1]
    sent = pickle.dumps(report)
    assert b"_reports" not in sent
    assert pickle.loads(sent) == report


def test_a_factor_stays_in_its_process_but_its_error_does_not():
    with pytest.raises(ferrolve.NotPositiveDefiniteError) as caught:
        ferrolve.cholesky(np.stack([np.eye(2), np.ones((2, 2))]))
    sent = pickle.dumps(caught.value)
    assert b"_errors" not in sent
    assert pickle.loads(sent).failures[(1,)].pivot == 2
    with pytest.raises(TypeError, match="pickled or copied"):
        copy.copy(caught.value.result)


@pytest.mark.parametrize("work", [ferrolve.cholesky, ferrolve.lu, lambda a: ferrolve.cg(a[1], [1, 2])])
def test_an_error_keeps_no_array_once_it_is_handled(work):
    a = np.stack([np.eye(2), np.zeros((2, 2))])
    alive, has_failed = weakref.ref(a), False
    gc.disable()
    try:
        work(a)
    except np.linalg.LinAlgError:
        has_failed = True
    finally:
        del a
        is_freed = alive() is None
        gc.enable()
    assert has_failed and is_freed


def test_a_forked_child_can_work():
    code = """
import os, signal, ferrolve
from concurrent.futures import ThreadPoolExecutor
a = ferrolve.read("gallery:matern:600")
logdet = ferrolve.cholesky(a, device="cpu").logdet()
if os.fork() == 0:
    signal.alarm(60)
    work = lambda: ferrolve.cholesky(a, device="cpu").logdet()
    found = work(), ThreadPoolExecutor(1).submit(work).result()
    os._exit(int(max(abs(one / logdet - 1) for one in found) > 1e-9))
print(os.wait()[1])
"""
    done = python("-c", code)
    assert done.stdout.split() == ["0"], done.stderr


def test_threads_share_a_factor():
    a, b = positive(200), random(16, 200, 30)
    with ThreadPoolExecutor(4) as pool:
        solutions = list(pool.map(ferrolve.cholesky(a).solve, b))
    assert_close(np.stack(solutions), np.linalg.solve(a, b))


def test_files(kind, tmp_path):
    for shape in [(4,), (4, 3), (2, 4, 3)]:
        ferrolve.write(tmp_path / "dense.npy", kind.put(random(*shape)))
        assert np.array_equal(np.load(tmp_path / "dense.npy"), random(*shape))
        assert np.array_equal(ferrolve.read(tmp_path / "dense.npy"), random(*shape))
    ferrolve.write(tmp_path / "sparse.mtx", kind.sparse(poisson(3)))
    assert (scipy.io.mmread(tmp_path / "sparse.mtx", spmatrix=False) != poisson(3)).nnz == 0


def test_the_gallery_and_a_missing_file(tmp_path):
    assert (ferrolve.read("gallery:poisson2d:3") != poisson(3)).nnz == 0
    assert_close(
        ferrolve.read("gallery:poisson2d:3", sparse=False, dtype="f4"), np.float32(poisson(3).toarray())
    )
    with pytest.raises(OSError, match=r"absent\.mtx"):
        ferrolve.read(tmp_path / "absent.mtx")


def test_a_table(tmp_path):
    path = tmp_path / "survey.csv"
    path.write_text("depth,site,salinity,heat\n5,north,35,1\n\n20,south,32,NA\n10,east,34,3\n")
    table = ferrolve.read_table(path)
    assert (table.names, table.shape, table.line(1)) == (("depth", "site", "salinity", "heat"), (3, 4), 4)
    assert [table.is_numeric(name) for name in table.names] == [True, False, True, True]
    assert table[["salinity", 0]].tolist() == [[35, 5], [32, 20], [34, 10]]
    assert ferrolve.fit(table[["depth"]], table["Salinity"]).coefficients == pytest.approx([36, -0.2])
    np.testing.assert_array_equal(
        table.column(-1, dtype="f4", gaps=True), np.float32([1, np.nan, 3]), strict=True
    )
    for column, message in {"heat": "4", "site": "north", "width": "salinity", 4: "4 columns"}.items():
        with pytest.raises(ValueError, match=message):
            table[column]


def test_tuning_is_remembered(tmp_path):
    a, profile, steps = poisson(60), tmp_path / "profile.json", []
    found = ferrolve.tune({"grid": a}, device="cpu", profile=profile, progress=steps.append)
    assert steps == [ferrolve.TuningProgress(done=0, total=1, activity="grid")]
    assert ferrolve.profile_status(device="cpu", profile=profile).is_tuned
    assert ferrolve.operator(a, device="cpu", profile=profile).format == found["grid"].format


@pytest.mark.parametrize("with_torch", [False, True])
def test_the_manual(with_torch):
    if with_torch:
        framework("torch")
    text = MANUAL.read_text() + (MANUAL.parents[1] / "README.md").read_text()
    blocks = [block.split("```")[0] for block in text.split("```python\n")[1:]]
    chosen = [block for block in blocks if ("import torch" in block) == with_torch]
    assert chosen
    for block in chosen:
        exec(compile(block, str(MANUAL), "exec"), {})  # noqa: S102


def test_every_function_has_an_example():
    functions = filter(inspect.isfunction, (getattr(ferrolve, name) for name in ferrolve.__all__))
    assert [function.__name__ for function in functions if ">>>" not in function.__doc__] == []


@pytest.mark.parametrize("path", WITH_EXAMPLES, ids=lambda path: path.name)
def test_the_docstrings(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    module = ferrolve if path.stem == "__init__" else importlib.import_module(f"ferrolve.{path.stem}")
    failed, attempted = doctest.testmod(module, globs={"ferrolve": ferrolve, "np": np})
    assert attempted and not failed
