"""Turns SIGINT and SIGTERM into a request to stop at the next safe moment."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType

import psutil


@contextmanager
def deferred(forward: bool = False) -> Iterator[list[int]]:
    """A list that receives the signals' numbers. A second Ctrl-C interrupts at once.

    Args:
        forward: also ask this process's children to stop.
    """
    received: list[int] = []

    def note(number: int, frame: FrameType | None) -> None:
        if number == signal.SIGINT and signal.SIGINT in received:
            raise KeyboardInterrupt
        received.append(number)
        for child in psutil.Process().children() if forward else ():
            with suppress(psutil.NoSuchProcess):
                child.terminate()

    in_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if in_main else ()
    previous = {number: signal.signal(number, note) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
