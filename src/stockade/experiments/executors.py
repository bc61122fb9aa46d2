"""The one way that jobs run: in local processes, or on a Dask cluster."""

import contextlib
import contextvars
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from multiprocessing import resource_tracker
from pathlib import Path
from typing import Any, TypeVar

import loky

from stockade.core.batch import usable_cores
from stockade.core.errors import InputError, quote, whole_number
from stockade.core.garbage import collect_less_often

Result = TypeVar("Result")

_ATTEMPTS = 3  # for a job whose local process is killed
_MEMORY = {
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e9",  # Loky would take loading JAX for a leak.
    # By default glibc returns a network's buffers to the system after each call, which doubles the call's time.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
}


class Executor:
    """A job whose worker is lost runs again, so it must be safe to repeat."""

    slots: int  # how many jobs run at once

    def submit(self, job: Callable[[], Result]) -> Future[Result]:
        raise NotImplementedError

    def warm_up(self, job: Callable[[], None]) -> list[Future[None]]:
        """Let idle workers get ready while the caller does."""
        return [self.submit(job) for _ in range(self.slots)]

    def start(self, jobs: Sequence[Callable[[], Result]]) -> Callable[[Callable[[int], None]], list[Result]]:
        """Returns a function that waits for the results, telling its argument now and then how many are done."""
        futures, attempts = list(map(self.submit, jobs)), [1] * len(jobs)

        def results(while_waiting: Callable[[int], None]) -> list[Result]:
            while True:
                pending = wait(futures, timeout=0.25, return_when="FIRST_EXCEPTION").not_done
                while_waiting(len(futures) - len(pending))
                for index, future in enumerate(futures):
                    if future not in pending and (error := future.exception()):
                        if not isinstance(error, loky.BrokenProcessPool) or attempts[index] == _ATTEMPTS:
                            raise error
                        futures[index], attempts[index] = self.submit(jobs[index]), attempts[index] + 1
                        pending.add(futures[index])
                if not pending:
                    return [future.result() for future in futures]

        return results


class _InProcess(Executor):
    """For a daemonic process, such as a worker of `multiprocessing.Pool`, which may have no children."""

    def __init__(self) -> None:
        self.slots, self.pool = 1, ThreadPoolExecutor(1)

    def submit(self, job: Callable[[], Result]) -> Future[Result]:
        return self.pool.submit(job)


class _Local(Executor):
    """Loky starts fresh processes, as JAX needs, without running the user's script again in each.

    A worker takes seconds to load JAX and compiled code, so idle ones are kept for the next jobs.
    """

    _started = 0  # workers, in Loky's one pool

    def __init__(self, jobs: int, most: int) -> None:
        self.slots, self.futures = min(jobs, most), list[Future[Any]]()
        self._size = _Local._started = min(max(jobs, _Local._started), most)

    def submit(self, job: Callable[[], Result]) -> Future[Result]:
        pool = self._pool()
        with _deaf_children():
            self.futures.append(pool.submit(_call_in, Path.cwd(), job))
        return self.futures[-1]

    def warm_up(self, job: Callable[[], None]) -> list[Future[None]]:
        """Among spare workers, the one that got ready might not be the one that gets the work."""
        return super().warm_up(job) if self.slots == self._size else []

    def abandon(self) -> None:
        if not all(future.done() for future in self.futures):
            self._pool().shutdown(kill_workers=True)

    def _pool(self) -> Any:
        setting = (os.getpid(), tuple(sys.path))  # Workers are started again when this changes.
        return loky.get_reusable_executor(self._size, timeout=60, initializer=_serve, initargs=setting, env=_MEMORY)


class _Cluster(Executor):
    def __init__(self, client: Any) -> None:
        self.slots, self.pool = max(1, sum(client.nthreads().values())), client.get_executor(pure=False)

    def submit(self, job: Callable[[], Result]) -> Future[Result]:
        return self.pool.submit(_call, job)


_ENCLOSING = contextvars.ContextVar[Executor | None]("enclosing executor", default=None)


@contextlib.contextmanager
def executor(jobs: int, workers: int | None = None, cluster: str | None = None) -> Iterator[Executor]:
    """Inside another, it is that one: Loky has one pool, and to resize it would wait for every job."""
    if cluster is not None:
        with _connect(cluster) as client:
            yield _Cluster(client)
        return
    if not jobs or multiprocessing.current_process().daemon:
        yield _InProcess()
        return
    if enclosing := _ENCLOSING.get():
        yield enclosing
        return
    local = _Local(jobs, usable_cores() if workers is None else whole_number("workers", workers, 1, 1024))
    token = _ENCLOSING.set(local)
    try:
        yield local
    except BaseException:
        local.abandon()
        raise
    finally:
        _ENCLOSING.reset(token)


@contextlib.contextmanager
def _deaf_children() -> Iterator[None]:
    """A worker inherits blocked signals, so Ctrl-C cannot reach one that is still starting."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    resource_tracker.ensure_running()  # Starting it would lift the block.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("A cluster needs Dask. Install Stockade with its `dask` extra.") from None
    try:
        return Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {quote(address)}: {error}.") from None


def _call(job: Callable[[], Result]) -> Result:
    return job()


def _call_in(folder: Path, job: Callable[[], Result]) -> Result:
    os.chdir(folder)
    return job()


def _serve(parent: int, *surroundings: object) -> None:
    """The parent handles Ctrl-C, and a worker must not go on writing after its parent is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    collect_less_often()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
