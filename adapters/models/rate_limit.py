"""Waiting out a rate limit. All the threads that call one model pause together."""

import sys
import threading
import time

from .model import Model, Stopped
from .rejections import Rejection

#: Where the server names no delay, pauses start at the first of these, and double up to the second.
_FIRST_PAUSE = 2.0
_LONGEST_PAUSE = 60.0


class RateLimit:
    """Pauses for as long as the model's `patience` allows, counted from the last call that got through."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._lock = threading.Lock()
        self._stopped = threading.Event()
        self._resume_at = 0.0
        self.note_success()

    def note_success(self) -> None:
        self._waited = 0.0
        self._next_pause = _FIRST_PAUSE

    def pause(self, rejection: Rejection) -> None:
        """Hold every call back for the delay that the server names, or raise `Stopped` if that is too long."""
        with self._lock:
            if time.monotonic() < self._resume_at:  # another thread met the same limit
                return
            seconds = self._next_pause if rejection.delay is None else max(rejection.delay, 0.1)
            self._next_pause = min(2 * self._next_pause, _LONGEST_PAUSE)
            self._waited += seconds
            if self._waited > self._model.patience:
                raise Stopped(
                    f"The rate limit of {self._model.name} does not lift within {self._model.patience:g} s "
                    f"({rejection.quoted}). Try later, or raise its patience."
                )
            self._resume_at = time.monotonic() + seconds
        print(f"{self._model.name} is at its rate limit. Waiting {seconds:.3g} s.", file=sys.stderr)

    def wait(self) -> bool:
        """Return True once any pause is over, or False if it was cut short."""
        left = self._resume_at - time.monotonic()
        return left <= 0 or not self._stopped.wait(left)

    def stop(self) -> None:
        """Cut short every pause, now and later."""
        self._stopped.set()
