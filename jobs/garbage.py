"""Holding the garbage collector back while many objects are made. It needs no Django."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_RARELY = 200_000, 50, 50


@contextmanager
def rare_collections() -> Iterator[None]:
    """Keep it from walking the same objects again and again."""
    usual = gc.get_threshold()
    gc.set_threshold(*_RARELY)
    try:
        yield
    finally:
        if usual != _RARELY:  # Or else another thread will put it back.
            gc.set_threshold(*usual)
