"""A native object has one device and precision. A Python object makes one for each that its arrays come in."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

import numpy as np

from ._call import Call
from ._devices import CPU, Site, describe
from ._frameworks import Array, on_host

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
        self.keep(**arrays)

    def at(self, site: Site) -> Native_co:
        if site not in self.made:
            with self._lock:
                if site not in self.made:
                    self.made[site] = self._replicate(site)
        return self.made[site]

    def nearest(self, site: Site) -> Site:
        """For a call whose arrays can be converted."""
        return site if self._arrays is not None or site in self.made else self.home

    def change(self, update: Callable[[Native_co, Call], None], **arrays: Array) -> None:
        """Brings every replica up to date with the new arrays, whose shapes have been checked."""
        with self._lock:
            errors = []
            for site, native in self.made.items():
                try:
                    with Call(site) as call:
                        update(native, call)
                except ValueError as error:
                    # A bad item is left out and the rest is taken, so the others must follow.
                    errors.append(error)
            self.keep(**arrays)
            if errors:
                raise errors[0]

    def derive(self, derive: Callable[[Native_co, Call], Native_co], **arrays: Array) -> "Replicas[Native_co]":
        """Those of another object, which differs in these arrays."""
        other = object.__new__(Replicas)
        with self._lock:
            vars(other).update(vars(self), made={}, _lock=threading.RLock())
            for site, native in self.made.items():
                with Call(site) as call:
                    other.made[site] = derive(native, call)
        other.keep(**arrays)
        return other

    def _replicate(self, site: Site) -> Native_co:
        if self._arrays is None:
            raise TypeError(
                f"the array is {describe(site)}, but {self._what} can serve only {describe(self.home)}. "
                "Make it from arrays of the same kind, or from NumPy's"
            )
        with Call(site) as call:
            return self._build(call, **self._arrays)

    def keep(self, **arrays: Array) -> None:
        """Later replicas are built from these."""
        if self._arrays is not None:
            copies = {name: None if array is None else np.array(on_host(array)) for name, array in arrays.items()}
            self._arrays = self._arrays | copies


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
