"""The `basisjit` command."""

import os
import signal
import sys

from . import _native
from ._devices import find_nvrtc


def main() -> int:
    # Python's own handler would run only once the command has ended.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if nvrtc := find_nvrtc():
        os.environ["BASISJIT_NVRTC"] = nvrtc
    return _native.run_command(sys.argv)
