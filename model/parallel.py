"""The one way that work is spread over cores or a cluster. Results never depend on the number of workers."""

import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from .device import current_device, on_device

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
MAX_THREADS = 4  # beyond this they mostly wait for the interpreter
CONNECT_TIME = 10  # seconds, for a scheduler to answer
WORKER_TIME = 600  # and for its first worker, which may be in a queue


@dataclass
class _Workers:
    jobs: int | None = None
    client: Any = None


_given, _this_thread = _Workers(), threading.local()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Matrix products round differently on several threads, so only `spread` uses more. Also a decorator."""
    with threadpool_limits(1, "blas"):
        yield


@contextmanager
def workers(jobs: int | None = None, scheduler: str | None = None) -> Iterator[None]:
    """Within this, work goes to `jobs` local cores, or to the Dask cluster at `scheduler`. Otherwise, to all cores."""
    if jobs is not None and (jobs < 1 or scheduler):
        raise OSError("Give --jobs 1 or more for this machine's cores, or --scheduler for a cluster, but not both.")
    earlier = _given.jobs, _given.client
    with ExitStack() as stack:
        stack.enter_context(threadpool_limits(jobs))
        _given.jobs, _given.client = jobs, stack.enter_context(_connect(scheduler)) if scheduler else None
        try:
            yield
        finally:
            _given.jobs, _given.client = earlier


@contextmanager
def _connect(scheduler: str) -> Iterator[Any]:
    try:
        from distributed import Client
    except ImportError:
        raise OSError('--scheduler needs Dask. In the howsure folder, run: pip install ".[cluster]"') from None
    try:
        client = Client(scheduler, timeout=f"{CONNECT_TIME}s")
    except (OSError, ValueError):
        raise OSError(f"No Dask scheduler answers at {scheduler}. Give its address, as tcp://HOST:PORT.") from None
    with client:
        if not client.nthreads():
            tqdm.write(f"Waiting up to {WORKER_TIME} s for a worker to join {scheduler}.")
            client.wait_for_workers(1, WORKER_TIME)
        yield client


@contextmanager
def on_this_thread() -> Iterator[None]:
    """Within this, the calling thread spreads nothing. Also a decorator."""
    earlier, _this_thread.working = getattr(_this_thread, "working", False), True
    try:
        yield
    finally:
        _this_thread.working = earlier


def on_cluster() -> bool:
    return _given.client is not None


def cores() -> int:
    """Those of this machine that may be used."""
    from joblib import cpu_count

    return 1 if getattr(_this_thread, "working", False) else _given.jobs or cpu_count()


def spread(
    work: Callable[[Item], Outcome], items: Sequence[Item], about: str = "", *, long: bool = False
) -> Iterator[Outcome]:
    """The outcomes in order, each as soon as it is ready, with progress if it is `about` something.

    Array work shares memory in threads. Items that are `long`, a second or more, repay the start of processes.
    """
    progress = partial(
        tqdm, desc=about, total=len(items), unit="", delay=2, leave=False, disable=None if about else True
    )
    if getattr(_this_thread, "working", False) or len(items) < 2 - long:
        yield from map(work, items)
        return
    from joblib import Parallel, delayed, parallel_config

    n = min(cores(), len(items))
    with ExitStack() as stack:
        if _given.client:
            n, backend = sum(_given.client.nthreads().values()), {"backend": "dask", "client": _given.client}
        elif n > 1 and (long or min(n, len(items) // 4) > MAX_THREADS):
            backend = {"backend": "loky"}
            warnings.filterwarnings("ignore", "A worker stopped while")  # loky replaces one that has grown, unharmed
        else:
            n, backend = min(n, MAX_THREADS), {"backend": "threading"}
            stack.enter_context(threadpool_limits(1))
        apart = backend["backend"] != "threading"
        # What `work` holds travels with each share, so short items go in few shares.
        size = -(-len(items) // (2 * max(n, 1))) if apart and not long else 1
        # With no arguments to scatter, Dask can run a dead worker's share again.
        share_of = partial(_share, work, apart=apart, device=current_device())
        shares = (partial(share_of, items[at : at + size]) for at in range(0, len(items), size))
        with parallel_config(**backend):
            run = Parallel(-1 if _given.client else n, return_as="generator", batch_size=1)  # pyright: ignore[reportArgumentType]
            outcomes = run(delayed(share)() for share in shares)
        yield from progress(outcome for share in outcomes for outcome in share or ())


def _share(work: Callable[[Item], Outcome], items: Sequence[Item], apart: bool, device: str) -> list[Outcome]:
    with ExitStack() as stack:
        stack.enter_context(on_this_thread())
        if apart:  # another process does not inherit these settings
            stack.enter_context(threadpool_limits(1))
            stack.enter_context(on_device(device))
        return list(map(work, items))


def in_batches(work: Callable[[np.ndarray], Outcome], items: np.ndarray, size: int) -> list[Outcome]:
    """The batches depend on `size` alone, so the results are the same on any machine."""
    return list(spread(work, np.array_split(items, -(-len(items) // max(size, 1))) if len(items) else []))
