"""The snrfloor command, which imports next to nothing until Ctrl-C is looked after.

Ctrl-C ends a command with one line and the status 130, wherever it lands. It raises `KeyboardInterrupt` as usual, so
that a paid run stores the calls in flight on its way out. But Python drops an exception that is raised in a destructor
or in the garbage collector's callbacks, which JAX uses. And libraries turn it into errors of their own, or crash if
they are still loading.
"""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType

KEPT = "Nothing already stored is lost."
_STATUS = 130
_SECONDS_BEFORE_RETRY = 0.02


class CtrlC:
    """Remembers whether Ctrl-C was pressed, whatever becomes of its exception."""

    def __init__(self) -> None:
        self.pressed = False
        self._retry: threading.Timer | None = None
        self._earlier_hook = sys.unraisablehook

    def on_signal(self, number: int, frame: FrameType | None) -> None:
        """Stop the command. During an import, with no call in flight on another thread, nothing is left to store."""
        self.pressed = True
        if _importing(frame) and threading.active_count() == 1:
            _end_process()
        raise KeyboardInterrupt

    def on_dropped_exception(self, dropped: "sys.UnraisableHookArgs") -> None:
        """Send the signal again in a moment, if it was Ctrl-C that Python had to drop."""
        if dropped.exc_type is not KeyboardInterrupt:
            self._earlier_hook(dropped)
            return
        self.pressed = True
        while True:
            self._retry = threading.Timer(_SECONDS_BEFORE_RETRY, _interrupt_main_thread)
            with suppress(KeyboardInterrupt):  # on a busy machine the signal can come back before `start` returns
                self._retry.start()
                return

    def stop_retrying(self) -> None:
        """Cancel any signal that is still to be sent again."""
        if self._retry is not None:
            self._retry.cancel()
            self._retry.join()

    @contextmanager
    def prevailing(self) -> Iterator[None]:
        """End the block with `KeyboardInterrupt` if Ctrl-C was pressed, in place of any other outcome."""
        try:
            yield
        finally:
            if self.pressed:
                raise KeyboardInterrupt


@contextmanager
def interruptible(*, whole_process: bool) -> Iterator[CtrlC]:
    """Exit with one line and 130 if Ctrl-C is pressed in the block. A process that ignores Ctrl-C goes on doing so.

    If the block is the `whole_process`, a Ctrl-C after it comes too late to matter, and is ignored.
    """
    ctrl_c = CtrlC()
    earlier_hook = sys.unraisablehook
    earlier_handler = signal.getsignal(signal.SIGINT)
    try:
        try:
            sys.unraisablehook = ctrl_c.on_dropped_exception
            if earlier_handler is not signal.SIG_IGN:
                signal.signal(signal.SIGINT, ctrl_c.on_signal)
            with ctrl_c.prevailing():
                yield ctrl_c
        finally:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            ctrl_c.stop_retrying()
    except (KeyboardInterrupt, SystemExit) as stop:
        if isinstance(stop, SystemExit) and stop.code != _STATUS:
            raise
        if whole_process:
            _end_process()
        _say_interrupted()
        sys.exit(_STATUS)
    finally:
        sys.unraisablehook = earlier_hook
        if not whole_process:
            signal.signal(signal.SIGINT, earlier_handler)


def _importing(frame: FrameType | None) -> bool:
    """Return whether the frame runs as part of an import."""
    while frame is not None:
        if frame.f_code.co_filename.startswith("<frozen importlib._bootstrap"):
            return True
        frame = frame.f_back
    return False


def _interrupt_main_thread() -> None:
    """Send Ctrl-C's signal to the main thread itself where the system can, so that it wakes from any wait."""
    main_thread = threading.main_thread().ident
    if hasattr(signal, "pthread_kill") and main_thread is not None:
        signal.pthread_kill(main_thread, signal.SIGINT)
    else:
        signal.raise_signal(signal.SIGINT)


def _say_interrupted() -> None:
    print(f"Interrupted. {KEPT} The same command resumes a `snrfloor run`.", file=sys.stderr, flush=True)


def _end_process() -> None:
    """Exit without Python's shutdown, which can crash under a half-loaded library or a kernel that is compiling."""
    try:
        _say_interrupted()
    finally:
        os._exit(_STATUS)


def main(arguments: list[str] | None = None) -> None:
    """Run a command. After one message, bad input exits with 2, a fault of the machine with 1 and Ctrl-C with 130.

    Without `arguments`, it takes those of the process, which is then expected to end with the command.
    """
    with interruptible(whole_process=arguments is None) as ctrl_c:
        from .startup import start_quickly

        start_quickly()

        from ..core.errors import InputError
        from ..core.progress import showing
        from .app import app_for
        from .options import tell
        from .outputs import OutputError, checked_output

        app = app_for(sys.argv[1:] if arguments is None else arguments)
        try:
            with checked_output(), showing(), ctrl_c.prevailing():
                app(arguments, prog_name="snrfloor")
        except InputError as error:
            tell(f"Error: {error}")
            sys.exit(2)
        except OutputError as error:
            print(f"Error: standard output could not be written in full: {error}. {KEPT}", file=sys.stderr)
            sys.exit(1)
        except (OSError, MemoryError) as error:
            tell(f"Error: {str(error) or 'out of memory'}. {KEPT} Free some space or memory, and run it again.")
            sys.exit(1)
