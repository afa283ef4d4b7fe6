"""Commands in processes of their own, so that tests can kill them."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager


@contextmanager
def running(module, *arguments, **variables):
    process = subprocess.Popen([sys.executable, "-m", module, *map(str, arguments)], env=os.environ | variables)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def wait_until(condition, *processes, seconds=240):
    deadline = time.monotonic() + seconds
    while not condition():
        assert all(process.poll() is None for process in processes), "a process ended early"
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
