"""Standard output and error that never hold up a tick, however full their pipe is."""

import atexit
import collections
import contextlib
import faulthandler
import io
import os
import select
import stat
import sys
import threading
import time
from typing import Any

_MOST_BYTES = 1 << 20
# Seconds that an exit waits for a console that is behind.
_FAREWELL = 0.15


def stop_waiting() -> None:
    sys.stdout, sys.stderr = (
        io.TextIOWrapper(
            io.BufferedWriter(_Outlet(number)),
            encoding=stream.encoding,
            errors="backslashreplace",
            line_buffering=True,
        )
        for number, stream in [(1, sys.stdout), (2, sys.stderr)]
    )
    # No thread runs after a crash. Opening the pipe again keeps the flag from other processes.
    with contextlib.suppress(OSError):
        if stat.S_ISFIFO(os.fstat(2).st_mode) or os.isatty(2):
            flags = os.O_WRONLY | os.O_NONBLOCK | os.O_NOCTTY
            faulthandler.enable(os.open("/proc/self/fd/2", flags))


class _Outlet(io.RawIOBase):
    """Only its thread writes, since another process may fill the pipe at any moment."""

    def __init__(self, number: int) -> None:
        self.name, self._pid = number, os.getpid()
        self._waiting: collections.deque[bytes] = collections.deque()
        self._bytes = self._dropped = 0
        self._change = threading.Condition()
        self._room = select.poll()
        self._room.register(number, select.POLLOUT)
        threading.Thread(target=self._drain, name="console", daemon=True).start()
        atexit.register(self._finish)

    def fileno(self) -> int:
        return self.name

    def isatty(self) -> bool:
        return os.isatty(self.name)

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        if not self._has_thread():
            return os.write(self.name, data) if self._room.poll(0) else len(data)
        with self._change:
            self._waiting.append(bytes(data))
            self._bytes += len(data)
            while self._bytes > _MOST_BYTES and len(self._waiting) > 1:
                oldest = self._waiting.popleft()
                self._bytes -= len(oldest)
                self._dropped += len(oldest)
            self._change.notify_all()
            # While there is room, a line is out before the leaf goes on, and perhaps crashes.
            while self._bytes and self._room.poll(0):
                self._change.wait(0.002)
        return len(data)

    def _has_thread(self) -> bool:
        return os.getpid() == self._pid and not sys.is_finalizing()

    def _drain(self) -> None:
        while True:
            with self._change:
                self._change.wait_for(lambda: self._waiting)
                data, dropped, self._dropped = self._waiting.popleft(), self._dropped, 0
            note = f"the console was blocked, and {dropped} bytes from Python were dropped\n"
            rest = note.encode() + data if dropped else data
            while rest:
                try:
                    rest = rest[os.write(self.name, rest) :]
                except BlockingIOError:
                    time.sleep(0.01)
                except OSError:
                    break
            with self._change:
                self._bytes -= len(data)
                self._change.notify_all()

    def _finish(self) -> None:
        if self._has_thread():
            with self._change:
                self._change.wait_for(lambda: not self._bytes, _FAREWELL)
