"""How a command ends when it is interrupted, or given bad input, or the machine fails it."""

import _thread
import contextlib
import os
import signal
import sys
import threading
from collections.abc import Iterator
from typing import Any

from stockade.cli.output import say
from stockade.core.errors import InputError

BAD_INPUT, FAILED, INTERRUPTED = 2, 1, 130


@contextlib.contextmanager
def plain_endings() -> Iterator[None]:
    """None of these is a fault of the program, so none gets a traceback."""
    with _interruptions() as heard:
        try:
            try:
                yield
            finally:
                sys.stdout.flush()
        except InputError as error:
            say(f"Error: {error}", error=True)
            sys.exit(BAD_INPUT)
        except (Exception, KeyboardInterrupt) as error:
            if heard or isinstance(error, KeyboardInterrupt):  # Compiled code may wrap it in an error of its own.
                sys.exit(INTERRUPTED)
            if not (isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno)):
                raise
            if not isinstance(error, BrokenPipeError):  # The reader has all that it wanted.
                say(f"Error: {error if isinstance(error, OSError) else 'There is not enough memory'}.", error=True)
            _drop_unwritten_output()
            sys.exit(FAILED)


@contextlib.contextmanager
def _interruptions() -> Iterator[list[int]]:
    heard: list[int] = []
    repeats: list[threading.Timer] = []

    def interrupt(number: int, frame: Any) -> None:
        heard.append(number)
        raise KeyboardInterrupt

    def repeat(lost: Any) -> None:
        """Python drops an exception in a finaliser or a callback, and the compiler runs many."""
        if isinstance(lost.exc_value, KeyboardInterrupt):
            repeats.append(threading.Timer(0.02, _thread.interrupt_main))
            repeats[-1].start()
        else:
            usual_hook(lost)

    usual, usual_hook = signal.getsignal(signal.SIGINT), sys.unraisablehook
    if usual is not signal.default_int_handler or threading.current_thread() is not threading.main_thread():
        yield heard
        return
    signal.signal(signal.SIGINT, interrupt)
    sys.unraisablehook = repeat
    try:
        yield heard
    finally:
        for timer in repeats:
            timer.cancel()
        signal.signal(signal.SIGINT, usual)
        sys.unraisablehook = usual_hook


def _drop_unwritten_output() -> None:
    """Or Python would try again at exit."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
