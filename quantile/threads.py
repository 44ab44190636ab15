"""BLAS threads, which slow a fit down: its products are small, and the kernel needs the cores."""

import contextlib
import functools
import threading
from collections.abc import Iterator

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_fits = 0
_restore = contextlib.ExitStack()


@functools.cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    """Use one BLAS thread while any fit is running. The last to end restores the host's setting."""
    global _fits
    with _lock:
        if not _fits:
            _restore.enter_context(_controller().limit(limits=1, user_api="blas"))
        _fits += 1
    try:
        yield
    finally:
        with _lock:
            _fits -= 1
            if not _fits:
                _restore.close()
