"""The one way that work is spread over cores or a cluster. Results never depend on the number of workers."""

import math
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from ..core.advice import option
from ..core.errors import InputError
from ..core.plugins import load_plugins, loaded_plugins
from .device import current_device, on_device

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
MAX_THREADS = 4  # beyond this they mostly wait for the interpreter
MIN_ITEMS_PER_PROCESS = 4  # short items repay the start of a process only if it gets this many
CONNECT_TIME = 10  # seconds, for a scheduler to answer
WORKER_TIME = 600  # seconds, for its first worker, which may be in a queue


@dataclass
class _Workers:
    """What was given to `workers`."""

    jobs: int | None = None
    client: Any = None  # of a Dask cluster


_given = _Workers()
_this_thread = threading.local()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Within this, matrix products use one thread, because they round differently on several. Also a decorator."""
    with threadpool_limits(1, "blas"):
        yield


@contextmanager
def workers(jobs: int | None = None, scheduler: str | None = None) -> Iterator[None]:
    """Choose where the work within this block is done. Outside it, all of this machine's cores are used.

    Args:
        jobs: The number of this machine's cores to use.
        scheduler: The address of a Dask cluster to use in their place, as "tcp://HOST:PORT".
    """
    if jobs is not None and (jobs < 1 or scheduler):
        raise InputError(
            f"Give {option('jobs')} 1 or more for this machine's cores, or {option('scheduler')} for a cluster, "
            "but not both."
        )
    earlier_jobs = _given.jobs
    earlier_client = _given.client
    with ExitStack() as stack:
        stack.enter_context(threadpool_limits(jobs))
        _given.client = stack.enter_context(_connect(scheduler)) if scheduler else None
        _given.jobs = jobs
        try:
            yield
        finally:
            _given.jobs = earlier_jobs
            _given.client = earlier_client


@contextmanager
def _connect(scheduler: str) -> Iterator[Any]:
    """A Dask client whose cluster has at least one worker."""
    try:
        from distributed import Client
    except ImportError:
        raise OSError(
            f'{option("scheduler")} needs Dask. In the howsure folder, run: pip install ".[cluster]"'
        ) from None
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
    """Within this, the calling thread does all its work itself. Also a decorator."""
    earlier = _works_alone()
    _this_thread.works_alone = True
    try:
        yield
    finally:
        _this_thread.works_alone = earlier


def _works_alone() -> bool:
    return getattr(_this_thread, "works_alone", False)


def on_cluster() -> bool:
    """Whether work goes to a Dask cluster."""
    return _given.client is not None


def cores() -> int:
    """The number of this machine's cores that the calling thread may use."""
    from joblib import cpu_count

    if _works_alone():
        return 1
    return _given.jobs or cpu_count()


def parallel_map(
    work: Callable[[Item], Outcome], items: Sequence[Item], about: str = "", *, long: bool = False
) -> Iterator[Outcome]:
    """Like `map`, on the cores or the cluster given to `workers`. Workers load the same plug-in files.

    Args:
        work: What to do with one item. It may be sent to another process, with all that it holds.
        items: The items.
        about: The title of a progress bar. Without one, there is no bar.
        long: Whether an item takes a second or more, and so repays the start of processes. Otherwise threads are
            preferred, as they share memory.

    Yields:
        The outcomes in the order of the items, each as soon as it is ready.
    """
    # A single long item may still belong on the cluster.
    fewest_to_send = 1 if long else 2
    if _works_alone() or len(items) < fewest_to_send:
        yield from map(work, items)
        return
    from joblib import Parallel, delayed, parallel_config

    backend, n_workers = _choose_backend(len(items), long)
    in_processes = backend != "threading"
    # What `work` holds travels with each share, so short items go in few shares.
    share_size = 1
    if in_processes and not long:
        share_size = math.ceil(len(items) / (2 * max(n_workers, 1)))
    starts = range(0, len(items), share_size)
    # With no arguments to scatter, Dask can run a dead worker's share again.
    inherited = _Inherited(loaded_plugins(), current_device()) if in_processes else None
    shares = (partial(_do_share, inherited, work, items[start : start + share_size]) for start in starts)

    with ExitStack() as stack:
        configuration: dict[str, Any] = {"backend": backend}
        n_jobs = n_workers
        if backend == "dask":
            configuration["client"] = _given.client
            n_jobs = -1
        elif backend == "loky":
            warnings.filterwarnings("ignore", "A worker stopped while")  # loky replaces one that has grown, unharmed
        else:
            stack.enter_context(threadpool_limits(1))
        with parallel_config(**configuration):
            run = Parallel(n_jobs, return_as="generator", batch_size=1)  # pyright: ignore[reportArgumentType]
            finished_shares = run(delayed(share)() for share in shares)
        outcomes = (outcome for share in finished_shares for outcome in share or ())
        hidden = None if about else True  # None shows the bar in a terminal only
        yield from tqdm(outcomes, about, len(items), unit="", delay=2, leave=False, disable=hidden)


def _choose_backend(n_items: int, long: bool) -> tuple[str, int]:
    """Return joblib's name for the kind of worker ("dask", "loky" for processes, or "threading"), and their number."""
    if _given.client:
        return "dask", sum(_given.client.nthreads().values())
    n_workers = min(cores(), n_items)
    n_busy_processes = min(n_workers, n_items // MIN_ITEMS_PER_PROCESS)
    if n_workers > 1 and (long or n_busy_processes > MAX_THREADS):
        return "loky", n_workers
    return "threading", min(n_workers, MAX_THREADS)


@dataclass(frozen=True)
class _Inherited:
    """What a worker in another process must take over from this one."""

    plugins: list[Path]
    device: str

    def __reduce__(self) -> tuple[Callable[..., "_Inherited"], tuple[list[Path], str]]:
        # The work may hold a plug-in's function, which a worker can unpack only once it has run that plug-in's file.
        # So this is packed ahead of the work, and unpacking it is what loads the files.
        return _inherit, (self.plugins, self.device)


def _inherit(plugins: list[Path], device: str) -> _Inherited:
    load_plugins(plugins)
    return _Inherited(plugins, device)


def _do_share(inherited: _Inherited | None, work: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
    """One worker's share of the items. `inherited` is None in a thread, which has this process's settings anyway."""
    with ExitStack() as stack:
        stack.enter_context(on_this_thread())
        if inherited:
            stack.enter_context(threadpool_limits(1))
            stack.enter_context(on_device(inherited.device))
        return list(map(work, items))


def in_batches(work: Callable[[np.ndarray], Outcome], items: np.ndarray, size: int) -> list[Outcome]:
    """Split an array along its first axis into batches of at most `size`, and return the outcome of `work` for each.

    The batches depend on `size` alone, so the results are the same on any machine.
    """
    if not len(items):
        return []
    n_batches = math.ceil(len(items) / max(size, 1))
    return list(parallel_map(work, np.array_split(items, n_batches)))
