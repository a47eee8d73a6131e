"""Runs a test for each kind of array. BASISJIT_TEST_ARRAYS lists the kinds to use, and a missing one is then a failure."""

import os
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pytest

KINDS = ["numpy", "torch", "jax", "torch_gpu", "cupy_gpu", "jax_gpu"]
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


@dataclass
class Kit:
    name: str
    #: From a NumPy array to a copy of this kind.
    array: Callable
    to_numpy: Callable
    place_of: Callable

    @property
    def is_mutable(self):
        return not self.name.startswith("jax")

    def read(self, array):
        """It also checks that the array is of this kind."""
        model = self.array(np.zeros(1))
        assert (type(array), self.place_of(array)) == (type(model), self.place_of(model))
        return self.to_numpy(array)


def make_kit(name):
    library, _, gpu = name.partition("_")
    if library == "torch":
        import torch

        device = "cuda" if gpu else "cpu"
        return Kit(
            name, lambda a: torch.tensor(np.array(a), device=device), lambda a: a.numpy(force=True), lambda a: a.device
        )
    if library == "jax":
        import jax

        jax.config.update("jax_enable_x64", True)
        device = jax.devices(gpu or "cpu")[0]
        return Kit(name, lambda a: jax.device_put(np.array(a), device), np.asarray, lambda a: a.devices())
    if library == "cupy":
        import cupy

        return Kit(name, cupy.array, lambda a: a.get(), lambda a: a.data.device_id)
    return Kit(name, np.array, np.asarray, lambda a: "cpu")


def pytest_configure(config):
    config.addinivalue_line("markers", "kinds(*words): only for the kinds of array whose name has one of these words")


def pytest_generate_tests(metafunc):
    if "kit" in metafunc.fixturenames:
        marker = metafunc.definition.get_closest_marker("kinds")
        names = os.environ.get("BASISJIT_TEST_ARRAYS", "").split() or KINDS
        chosen = [name for name in names if not marker or any(word in name for word in marker.args)]
        metafunc.parametrize("kit", chosen, indirect=True)


@pytest.fixture(scope="session")
def kit(request):
    try:
        made = make_kit(request.param)
        made.array(np.zeros(1))
    except (ImportError, RuntimeError, AssertionError) as error:
        if "BASISJIT_TEST_ARRAYS" in os.environ:
            raise
        pytest.skip(f"{request.param}: {error}")
    return made
