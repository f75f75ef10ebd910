"""Turns SIGINT and SIGTERM into a request to stop at the next safe moment."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from types import FrameType

import psutil

REQUEUE_SECONDS = 60
"""The longest that a save may delay a requeue. submitit warns 120 seconds before a time limit."""

_enclosing: ContextVar[list[int] | None] = ContextVar("enclosing", default=None)


def requeue_signal() -> int | None:
    """In a job of submitit's, the signal on which it requeues the job."""
    if "SUBMITIT_EXECUTOR" not in os.environ:
        return None
    number = signal.Signals["SIG" + os.environ.get("SUBMITIT_PREEMPT_SIGNAL", "USR2")]
    return number if callable(signal.getsignal(number)) else None  # Not in the job's children.


@contextmanager
def deferred(forward: bool = False) -> Iterator[list[int]]:
    """A list that receives the signals' numbers. A second Ctrl-C interrupts at once.

    Nested blocks share the list, so a run sees what its sweep received while it was being set up.
    submitit's request to requeue is held back too, and delivered when the block ends.

    Args:
        forward: also ask this process's children to stop.
    """
    received = [] if (outer := _enclosing.get()) is None else outer
    token = _enclosing.set(received)
    requeue = requeue_signal()
    overdue = threading.Timer(REQUEUE_SECONDS, os.kill, (os.getpid(), requeue))

    def receive(number: int, frame: FrameType | None) -> None:
        if number == requeue:
            signal.signal(number, previous[number])
            overdue.start()
        if number == signal.SIGINT and signal.SIGINT in received:
            raise KeyboardInterrupt
        received.append(number)
        for child in psutil.Process().children() if forward else ():
            with suppress(psutil.NoSuchProcess):
                child.terminate()

    in_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM, requeue) if in_main else ()
    previous = {number: signal.signal(number, receive) for number in numbers if number}
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
        _enclosing.reset(token)
        overdue.cancel()
        if requeue is not None and requeue in received:
            signal.raise_signal(requeue)
