"""Where actions run between ticks: in real time with ROS, and in the tree's time under `btx`."""

import asyncio
import concurrent.futures
import functools
import selectors
import threading
import time
from collections.abc import Callable
from typing import Any

Future = concurrent.futures.Future[Any]


class Background:
    """The event loop has a thread of its own, and an action that ends wakes the tree."""

    # A cancel takes a few turns of the loop for each `gather` or `wait_for` that it passes.
    _TURNS = 12

    def __init__(self, wake: Callable[[], None]) -> None:
        self.wake = wake
        self._unfinished: set[Future] = set()

    @functools.cached_property
    def loop(self) -> asyncio.AbstractEventLoop:
        loop = asyncio.new_event_loop()
        threading.Thread(target=loop.run_forever, name="async leaves", daemon=True).start()
        return loop

    def begin(self, now: int) -> Future:
        """The future of a new run of an action."""
        future = Future()
        self._unfinished.add(future)
        return future

    def end(self, future: Future) -> None:
        """Its callbacks have run too, which waiting for the future itself would not show."""
        self._unfinished.discard(future)

    def open_tree(self) -> None:
        pass

    def call(self, work: Callable[[], Any], now: int) -> None:
        """Calls `work` in the loop, and lets the task that it starts or cancels reach a wait."""
        done = threading.Event()

        def turn(left: int) -> None:
            self.loop.call_soon(functools.partial(turn, left - 1) if left else done.set)

        self.loop.call_soon_threadsafe(work)
        self.loop.call_soon_threadsafe(turn, self._TURNS)
        done.wait()

    def advance(self, now: int) -> int:
        """Lets the loop catch up with the tree. Gives the time of its next timer, or 0."""
        return 0

    def keep_pace(self, future: Future, now: int) -> None:
        """Keeps the tree's time from running away from a thread."""

    def finish(self, seconds: float) -> None:
        """Gives halted actions some time to clean up."""
        end = time.monotonic() + seconds
        while self._unfinished and time.monotonic() < end:
            self._let_time_pass()

    def _let_time_pass(self) -> None:
        time.sleep(0.005)


class VirtualBackground(Background):
    """The event loop runs within ticks, so a simulation is fast and always comes out the same."""

    # Well within the time that a tick may take.
    _LONGEST_WAIT = 1.0

    def __init__(self) -> None:
        super().__init__(wake=lambda: None)
        self.loop: VirtualLoop = VirtualLoop()
        self.open_tree()

    def open_tree(self) -> None:
        self._epoch = self.loop.time()
        self._paced = (0, time.monotonic())

    def begin(self, now: int) -> Future:
        if not self._unfinished:
            self._paced = (now, time.monotonic())
        return super().begin(now)

    def call(self, work: Callable[[], Any], now: int) -> None:
        self.advance(now)
        self.loop.call_soon(work)
        self.advance(now)

    def advance(self, now: int) -> int:
        patience = self._real_time_until(now) if self.loop.waits_for_the_world() else 0
        due = self.loop.run_until(self._epoch + now / 1e9, patience)
        self._paced = (now, time.monotonic())
        return 0 if due is None else max(now + 1, round((due - self._epoch) * 1e9))

    def keep_pace(self, future: Future, now: int) -> None:
        concurrent.futures.wait([future], self._real_time_until(now))
        self._paced = (now, time.monotonic())

    def _let_time_pass(self) -> None:
        patience = 0.005 * self.loop.waits_for_the_world()
        self.loop.run_until(self.loop.time() + (patience or 1.0), patience)

    def _real_time_until(self, now: int) -> float:
        then, real_then = self._paced
        return max(0, min(real_then + (now - then) / 1e9 - time.monotonic(), self._LONGEST_WAIT))


class VirtualLoop(asyncio.SelectorEventLoop):
    """Where an ordinary loop would wait for a timer, this one moves its clock."""

    # A task that only ever yields must not hold the tick.
    _MOST_TURNS = 1000

    def __init__(self) -> None:
        self._now = self._target = self._patience = 0.0
        self._due: float | None = None
        self._turns = self._jobs = 0
        self._sockets = selectors.DefaultSelector()
        self._select = self._sockets.select
        self._sockets.select = self._select_or_skip  # type: ignore[method-assign]
        super().__init__(self._sockets)

    def time(self) -> float:
        return self._now

    def run_until(self, target: float, patience: float) -> float | None:
        """Waits for the world for `patience` real seconds at most. Gives the next timer's time."""
        self._target, self._patience = max(target, self._now), patience
        self._turns, self._due = 0, None
        self.run_forever()
        self._now = self._target
        return self._due

    def run_in_executor(self, executor: Any, func: Any, *args: Any) -> Any:  # type: ignore[override]
        job = super().run_in_executor(executor, func, *args)
        self._jobs += 1
        job.add_done_callback(lambda _: setattr(self, "_jobs", self._jobs - 1))
        return job

    def waits_for_the_world(self) -> bool:
        """Whether a task may be waiting for a thread, a socket or another process."""
        # One socket is the loop's own, and the threads of its pool stay when their jobs are done.
        threads = sum(not thread.name.startswith("asyncio_") for thread in threading.enumerate())
        return self._jobs > 0 or len(self._sockets.get_map()) > 1 or threads > 1

    def _select_or_skip(self, timeout: float | None = None) -> list[Any]:
        self._turns += 1
        if timeout == 0:
            if self._turns > self._MOST_TURNS:
                self.stop()
            return self._select(0)
        patience, self._patience = self._patience, 0
        if events := self._select(patience):
            return events
        due = None if timeout is None else self._now + timeout
        if due is not None and due <= self._target + 1e-9:
            self._now, self._target, self._turns = due, max(self._target, due), 0
        else:
            self._due = due
            self.stop()
        return []
