"""Runs C programs, or the PyTorch script, on our library alone: `sanitized.py [S D C Z pytorch]`.

It is for compute-sanitizer, which would blame the tests for what NVIDIA's library does with their bad calls.
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from programs import HERE, KINDS, compiled, linked, preload

with TemporaryDirectory() as folder:
    for name in sys.argv[1:] or [*KINDS, "pytorch"]:
        if name == "pytorch":
            subprocess.run([sys.executable, HERE / "pytorch.py"], env=os.environ | preload(), check=True)
        else:
            unit = compiled(sorted(HERE.glob("programs/*.c")), name, Path(folder), on_host=False)
            subprocess.run([linked(unit, is_ours=True)], check=True)
