"""Keeping what was slow to read, within a bound on memory."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Held(Generic[Value]):
    """A cache that drops the least recently used values. Threads that ask for one key share the work.

    Each value counts as `size_of` it. The latest `least` stay even if they exceed the bound.
    """

    def __init__(self, bound: int, size_of: Callable[[Value], int] = lambda _: 1, least: int = 1) -> None:
        self.bound, self._size_of, self._least = bound, size_of, least
        self._values: OrderedDict[Hashable, Future[Value]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """The key's value, made if need be. A failure is not kept, so that a mended file is read again."""
        mine: Future[Value] = Future()
        with self._lock:
            future = self._values.setdefault(key, mine)
            self._values.move_to_end(key)
        if future is mine:
            try:
                value = make()
            except BaseException as error:
                with self._lock:
                    del self._values[key]
                future.set_exception(error)
                raise
            future.set_result(value)
            self._trim()
        return future.result()

    def has(self, key: Hashable) -> bool:
        """Whether `get` would answer without waiting."""
        with self._lock:
            return key in self._values and self._values[key].done()

    @property
    def size(self) -> int:
        with self._lock:
            return sum(self._sizes().values())

    def _sizes(self) -> dict[Hashable, int]:
        return {key: self._size_of(one.result()) for key, one in self._values.items() if one.done()}

    def _trim(self) -> None:
        with self._lock:
            sizes = self._sizes()
            while sum(sizes.values()) > self.bound and len(sizes) > self._least:
                oldest = next(iter(sizes))
                del sizes[oldest], self._values[oldest]
