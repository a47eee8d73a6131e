"""Warm-ups, dumps, the command, and the package itself."""

import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

import basisjit

COMMAND = Path(sysconfig.get_path("scripts"), "basisjit")
NAME = "tensor_grad_2d_p3_q4_c1_f64"
FLAGS = {"dim": 2, "p": 3, "op": "grad"}


@pytest.fixture(autouse=True)
def bare_environment(tmp_path, monkeypatch):
    """NVRTC has to come from its wheel."""
    monkeypatch.setenv("BASISJIT_CACHE_DIR", str(tmp_path / "cache"))
    for variable in ["BASISJIT_NVRTC", "LD_LIBRARY_PATH"]:
        monkeypatch.delenv(variable, raising=False)


def test_dumps(tmp_path):
    assert f"{NAME}(" in basisjit.dump("tensor", arch="sm_80", **FLAGS)[f"{NAME}.sm_80.cu"]
    assert basisjit.dump("tensor", arch="sm_80", emit="cubin", **FLAGS)[f"{NAME}.sm_80.cubin"].startswith(b"\x7fELF")
    manifest = tmp_path / "kernels.toml"
    manifest.write_text('arch = "sm_75"\n[[kernels]]\nfamily = "tensor"\ndim = 2\np = 3\nop = "grad"\n')
    assert f"{NAME}.sm_75.toml" in basisjit.dump(manifest=manifest, emit="plan")


def test_the_command_and_the_package_share_a_cache():
    line = "warmup tensor --dim 2 --p 3 --op grad --update add --arch sm_80"
    printed = subprocess.run([COMMAND, *line.split()], check=True, capture_output=True, text=True).stdout
    each = int(printed.split()[0])
    assert each > 0
    assert basisjit.warm_up("tensor", arch=["sm_80", "sm_90"], update="add", **FLAGS) == (each, each)


def test_wrong_kernels_are_refused():
    with pytest.raises(ValueError, match="Q is 33"):
        basisjit.warm_up("tensor", dim=1, p=range(31, 34), arch="sm_90")
    with pytest.raises(TypeError, match="either"):
        basisjit.dump()
    assert subprocess.run([COMMAND, "dump", "tensor", "--p", "0"], check=False, capture_output=True).returncode == 2


def test_importing_brings_no_framework():
    check = "import sys, basisjit; assert not {'torch', 'jax', 'cupy', 'scipy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_the_manual_runs():
    pytest.importorskip("torch")
    page = Path(__file__).parents[3] / "docs" / "python.md"
    code = "".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
    assert "assert" in code
    subprocess.run([sys.executable, "-c", code], check=True)
