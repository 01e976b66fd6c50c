"""A parallel `map` on SCOOP, over this machine's cores or over hosts reached by SSH.

    caller (pool) -- coordinator (broker, links) -- a node on each host -- its workers

Each process ends when the one to its left does.
"""

from gpfeatures.parallel.hosts import MAX_WORKERS, usable_cores
from gpfeatures.parallel.mapping import Map, worker_map
from gpfeatures.parallel.packing import WorkerError

__all__ = ["MAX_WORKERS", "Map", "WorkerError", "usable_cores", "worker_map"]
