"""Choose the `map` that suits the caller's settings and surroundings."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

from gpfeatures.parallel.hosts import check_workers, place_workers
from gpfeatures.parallel.packing import pack_tasks, run_task, unpack_result
from gpfeatures.parallel.protocol import IN_WORKER

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


@contextmanager
def worker_map(
    workers: int | None = None,
    hosts: str | os.PathLike[str] | None = None,
    preload: Sequence[str] = (),
) -> Iterator[Map]:
    """Yield a `map` that submits all its items at once and yields their results in order.

    `workers` defaults to the cores that this process may use, or to all that `hosts` offers.
    `hosts` is a SCOOP host file or "slurm". Workers start, and import the modules named in
    `preload`, in the background; they end with the context.
    """
    check_workers(workers)
    if IN_WORKER in os.environ:
        yield map
    elif workers is None and hosts is None and _under_scoop_launcher():
        yield _launcher_map
    else:
        placed = place_workers(workers, hosts)
        if hosts is None and placed[0].workers == 1:
            yield map
        else:
            from gpfeatures.parallel.pool import Pool

            with closing(Pool(placed, preload)) as pool:
                yield pool.map


def _under_scoop_launcher() -> bool:
    return getattr(sys.modules.get("scoop"), "IS_RUNNING", False)


def _launcher_map(function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    """SCOOP's own map, which alone would refuse closures and drop a worker's traceback."""
    from scoop import futures

    return map(unpack_result, futures.map(run_task, pack_tasks(function, items)))
