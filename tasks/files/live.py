"""Reading a live stream, which the user ends with Ctrl-C."""

import signal
import threading
from collections.abc import Callable, Iterator


def until_interrupt(read: Callable[[], bytes]) -> Iterator[bytes]:
    """What `read` gives, until it gives nothing or Ctrl-C is pressed.

    Ctrl-C then ends the input and not the program, so results are closed and written. It waits
    for the work on the last chunk; a second one does not.
    """
    reading = stopped = False

    def stop(*_: object) -> None:
        nonlocal stopped
        again, stopped = stopped, True
        if reading or again:
            raise KeyboardInterrupt

    ours = threading.current_thread() is threading.main_thread()
    if ours := ours and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, stop)
    try:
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
    finally:
        if ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)
