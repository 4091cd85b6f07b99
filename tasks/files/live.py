"""Live input, and Ctrl-C and its like: ending it with them, and holding them off a decoder."""

import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

#: Ctrl-C, `kill` or a service's stop, and a closed terminal, which Windows does not signal.
ENDINGS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]
PIPE_BYTES = 1 << 20  #: the most that Linux grants by default


@contextmanager
def _handled(signals: Iterable[signal.Signals], handler: Callable[..., None]) -> Iterator[None]:
    """Handle those of `signals` that the program neither ignores nor handles itself."""
    earlier = {}
    if threading.current_thread() is threading.main_thread():
        for each in signals:
            if signal.getsignal(each) in (signal.SIG_DFL, signal.default_int_handler):
                earlier[each] = signal.signal(each, handler)
    try:
        yield
    finally:
        for each, action in earlier.items():
            signal.signal(each, action)


@contextmanager
def interrupt_held() -> Iterator[None]:
    """Raise a Ctrl-C only after the block. Where C calls back into Python, it would be lost."""
    pressed = threading.Event()
    with _handled([signal.SIGINT], lambda *_: pressed.set()):
        yield
    if pressed.is_set():
        raise KeyboardInterrupt


def widen_pipe(stream: TextIO) -> None:
    """If the stream is a pipe, let it hold more, so that a fast source is read in fewer pieces."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError, AttributeError):  # it is something else
            fcntl.fcntl(stream.fileno(), fcntl.F_SETPIPE_SZ, PIPE_BYTES)


def until_interrupt(read: Callable[[], bytes]) -> Iterator[bytes]:
    """What `read` gives, until it gives nothing or one of the `ENDINGS` arrives.

    That signal ends the input and not the program, so results are closed and written. It waits
    for the work on the last chunk; a second Ctrl-C does not.
    """
    reading = stopped = False

    def stop(number: int, _: object) -> None:
        nonlocal stopped
        impatient = stopped and number == signal.SIGINT
        stopped = True
        if reading or impatient:
            raise KeyboardInterrupt

    with _handled(ENDINGS, stop):
        while True:
            try:
                reading = True
                chunk = b"" if stopped else read()
                reading = False
            except KeyboardInterrupt:
                return
            if not chunk:
                return
            yield chunk
