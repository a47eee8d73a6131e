"""A stand-in for CuPy on the CUDA emulator, where device memory is the host's and a stream runs only when waited for."""

import contextlib
import ctypes
import types

import numpy as np

_driver = ctypes.CDLL("libcuda.so.1")
# Queued work may still use an array that the test has dropped.
_kept = []


def _call(name, *arguments):
    assert getattr(_driver, name)(*arguments) == 0, name


class Stream:
    def __init__(self, non_blocking=False):
        self._handle = ctypes.c_void_p()
        _call("cuStreamCreate", ctypes.byref(self._handle), int(non_blocking))
        self.ptr = self._handle.value

    def __enter__(self):
        _streams.append(self)
        return self

    def __exit__(self, *_):
        _streams.pop()

    def synchronize(self):
        _call("cuStreamSynchronize", self._handle)


class ndarray:
    device = contextlib.nullcontext()

    def __init__(self, values):
        _kept.append(values)
        self._values, self.shape, self.dtype, self.flags = values, values.shape, values.dtype, values.flags
        self.data = types.SimpleNamespace(ptr=values.ctypes.data, device_id=0)

    def get(self):
        _streams[-1].synchronize()
        return self._values.copy()

    def __getitem__(self, index):
        return ndarray(self._values[index])

    def __setitem__(self, index, other):
        """Between whole contiguous arrays, it only queues the copy."""
        if index is ... and self.flags.c_contiguous and other.flags.c_contiguous:
            target, source = ctypes.c_void_p(self.data.ptr), ctypes.c_void_p(other.data.ptr)
            _call("cuMemcpyAsync", target, source, ctypes.c_size_t(self._values.nbytes), _streams[-1]._handle)
        else:
            self._values[index] = other.get()

    def __len__(self):
        return len(self._values)


def array(values):
    return ndarray(np.array(values))


def ascontiguousarray(other):
    return ndarray(np.ascontiguousarray(other.get()))


def empty(shape, dtype):
    return ndarray(np.full(shape, -77, dtype))


_context = ctypes.c_void_p()
_call("cuInit", 0)
_call("cuDevicePrimaryCtxRetain", ctypes.byref(_context), 0)
_call("cuCtxSetCurrent", _context)
_streams = [Stream()]
cuda = types.SimpleNamespace(
    Stream=Stream,
    Device=contextlib.nullcontext,
    get_current_stream=lambda gpu=0: _streams[-1],
    runtime=types.SimpleNamespace(getDeviceCount=lambda: 1),
)
