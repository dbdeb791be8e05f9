"""Keep BLAS and OpenMP to one thread for small matrix products.

Their threads wait for each other in every product. That gains nothing for a small one, and on a
busy machine each wait can last a whole turn of the scheduler.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any

_lock = Lock()
# The setting belongs to the process, so the last caller to leave restores what the first found.
_limits: list[Any] = []


@cache
def _controller() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    with _lock:
        _limits.append(_controller().limit(limits=1))
    try:
        yield
    finally:
        with _lock:
            _limits.pop().restore_original_limits()
