"""A native object has one device and precision. A Python object makes one for each that its arrays come in."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Generic, TypeVar

import numpy as np

from . import _native
from ._call import Call, Kind
from ._devices import CPU, Site, describe
from ._frameworks import Array, Raw, on_host
from ._shapes import Shape

Native_co = TypeVar("Native_co", covariant=True)


class Replicas(Generic[Native_co]):
    """`build(call, **arrays)` makes one. That at `home` is made at once, which checks the arguments.

    The arrays are copied, so that it can be called again. That would double the memory of an object whose home is a GPU,
    which therefore has no further replicas.
    """

    def __init__(self, what: str, home: Site, build: Callable[..., Native_co], **arrays: Array) -> None:
        self.home, self._what, self._build = home, what, build
        self._lock = threading.RLock()
        with Call(home) as call:
            self.made = {home: build(call, **arrays)}
        self._arrays: dict[str, Array] | None = None if arrays and home[0] != CPU else {}
        #: By the names of their arrays. An update may take all but a bad item, which `build` would refuse.
        self._failed_updates: dict[frozenset[str], tuple[Callable[..., None], dict[str, Array]]] = {}
        self._keep(arrays)

    def at(self, site: Site) -> Native_co:
        if site not in self.made:
            with self._lock:
                if site not in self.made:
                    self.made[site] = self._replicate(site)
        return self.made[site]

    def nearest(self, site: Site) -> Site:
        """For a call whose arrays can be converted."""
        return site if self._arrays is not None or site in self.made else self.home

    def change(self, update: Callable[..., None], **arrays: Array) -> None:
        """Calls `update(native, call, **arrays)` for every replica, even if it fails for one."""
        with self._lock:
            errors = []
            for site, native in self.made.items():
                try:
                    with Call(site) as call:
                        update(native, call, **arrays)
                except ValueError as error:
                    errors.append(error)
            if not errors:
                self._failed_updates.pop(frozenset(arrays), None)
                return self._keep(arrays)
            if arrays and self._arrays is not None:
                self._failed_updates[frozenset(arrays)] = (update, _copies(arrays))
            raise errors[0]

    def produce(self, kind: Kind, shape: Shape, write: Callable[[Native_co, Raw], None]) -> Array:
        """A new array of this kind, which the replica there fills."""
        with Call(kind.site) as call:
            result, raw = call.output(kind, shape)
            write(self.at(kind.site), raw)
        return result

    def derive(self, derive: Callable[[Native_co, Call], Native_co], **arrays: Array) -> "Replicas[Native_co]":
        """Those of another object, which differs in these arrays."""
        other = object.__new__(Replicas)
        with self._lock:
            vars(other).update(vars(self), made={}, _failed_updates=dict(self._failed_updates), _lock=threading.RLock())
            for site, native in self.made.items():
                with Call(site) as call:
                    other.made[site] = derive(native, call)
        other._keep(arrays)
        return other

    def _replicate(self, site: Site) -> Native_co:
        if self._arrays is None:
            raise TypeError(
                f"the array is {describe(site)}, but {self._what} can serve only {describe(self.home)}. "
                "Make it from arrays of the same kind, or from NumPy's"
            )
        with Call(site) as call:
            native = self._build(call, **self._arrays)
            for update, arrays in self._failed_updates.values():
                with suppress(ValueError):
                    update(native, call, **arrays)
        return native

    def _keep(self, arrays: dict[str, Array]) -> None:
        if self._arrays is not None:
            self._arrays = self._arrays | _copies(arrays)


def update_reals(native: _native.Geometry | _native.Sources | _native.Locator, call: Call, **arrays: Array) -> None:
    """For `Replicas.change`."""
    native.update(*(call.reals(role, array) for role, array in arrays.items()))


def _copies(arrays: dict[str, Array]) -> dict[str, Array]:
    return {name: None if array is None else np.array(on_host(name, array)) for name, array in arrays.items()}


class State:
    """What maps need to know of the object that they follow."""

    def __init__(self) -> None:
        self.version = 0
        self.num_points = 0
        #: For a framework that may not have run its calls yet.
        self.wait: Callable[[], None] = lambda: None

    @contextmanager
    def changing(self) -> Iterator[None]:
        self.wait()
        self.version += 1
        yield
