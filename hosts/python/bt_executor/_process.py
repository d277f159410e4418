"""The host's life as a process: its channel, its console and its end."""

import contextlib
import ctypes
import faulthandler
import io
import os
import signal
import socket
import sys

from ._host import Host
from ._wire import COUNT

_PR_SET_PDEATHSIG = 1
# Seconds for halted actions to end, and for the whole exit. The executor allows 2.
_CLEAN_UP, _EXIT = 1.5, 1.9


def main() -> None:
    _end_with_the_executor()
    faulthandler.enable()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")
    channel = _take_channel()
    wake_ups = socket.socket(fileno=socket.recv_fds(channel, 1, 1)[1][0])
    wake_ups.set_inheritable(False)
    wake_ups.setblocking(False)
    # A copy in a forked process would hide this one's end from the executor.
    os.register_at_fork(after_in_child=channel.close)
    os.register_at_fork(after_in_child=wake_ups.close)

    def wake() -> None:
        # A full socket wakes the tree as well, and a closed one has no tree to wake.
        with contextlib.suppress(OSError):
            wake_ups.send(b"w")

    host = Host(sys.argv[1:], wake)
    with contextlib.suppress(ConnectionError):
        _serve(channel, host)
    if not signal.getitimer(signal.ITIMER_REAL)[0]:
        signal.setitimer(signal.ITIMER_REAL, _EXIT)
    host.close(_CLEAN_UP)
    # Closing it would end the executor's thread that started this process, which counts as a death.
    wake_ups.detach()


def _take_channel() -> socket.socket:
    channel = socket.socket(fileno=os.dup(0))
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    return channel


def _serve(channel: socket.socket, host: Host) -> None:
    while frame := channel.recv(4096):
        while len(frame) < 4 or len(frame) < 4 + COUNT.unpack_from(frame)[0]:
            length = 4 + COUNT.unpack_from(frame)[0] if len(frame) >= 4 else 4
            if not (rest := channel.recv(length - len(frame), socket.MSG_WAITALL)):
                return
            frame += rest
        channel.sendall(host.answer(frame))


def _end_with_the_executor() -> None:
    """A leaf that hangs may hold the interpreter's lock, so no Python code can be relied on.

    The executor's death sends SIGHUP, which is signal 1. With C's `alarm` as its handler, that sets
    an alarm for 1 s later, which ends the process.
    """
    libc = ctypes.CDLL(None)
    libc.signal(signal.SIGHUP, libc.alarm)
    libc.prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGHUP))
