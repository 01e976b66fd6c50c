"""The caller's end of a pool: start the coordinator, submit tasks and collect their results."""

import itertools
import json
import os
import shutil
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import zmq

from gpfeatures.errors import InputError
from gpfeatures.parallel import protocol
from gpfeatures.parallel.hosts import Host
from gpfeatures.parallel.packing import WorkerError, pack_tasks, unpack_result

DEFAULT_LINK_TIMEOUT = 20


class Pool:
    """SCOOP's origin, less its global state. A task's id is its map's prefix and its index."""

    def __init__(self, hosts: list[Host], preload: Sequence[str]) -> None:
        plan = {"hosts": hosts, "preload": list(preload), "link_timeout": _link_timeout()}
        self._folder = protocol.make_private_folder()
        self._coordinator = _start_coordinator(self._folder, plan)
        assert self._coordinator.stdout
        self._last_words = self._coordinator.stdout

        self._context = zmq.Context()
        self._socket = self._context.socket(zmq.DEALER)
        self._socket.identity = protocol.ORIGIN
        self._socket.hwm = 0  # no limit
        self._socket.reconnect_ivl = protocol.RECONNECT_MILLISECONDS
        self._socket.connect(protocol.broker_address(self._folder))
        self._poller = zmq.Poller()
        self._poller.register(self._socket, zmq.POLLIN)
        self._poller.register(self._last_words.fileno(), zmq.POLLIN)

        self._lock = threading.Lock()  # a ZeroMQ socket serves one thread at a time
        self._map_numbers = itertools.count()
        self._outcomes: dict[bytes, dict[int, bytes]] = {}
        self._abandoned: list[bytes] = []
        self._failure = ""

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        """Submit every item now, and yield the results in order as they come."""
        tasks = list(pack_tasks(function, items))
        prefix = b"%d:" % next(self._map_numbers)
        with self._lock:
            self._check_health()
            # Stays set if an interrupt leaves half a message in the socket.
            self._failure = "The pool was interrupted. Start a new one."
            while self._abandoned:
                self._socket.send_multipart([protocol.CANCEL, self._abandoned.pop()])
            self._outcomes[prefix] = {}
            for index, task in enumerate(tasks):
                task_id = b"%s%d" % (prefix, index)
                # The id goes twice, because SCOOP's broker hands on only the last frame.
                self._socket.send_multipart([protocol.TASK, task_id, b"%s %s" % (task_id, task)])
            self._failure = ""
        results = self._results(prefix, len(tasks))
        weakref.finalize(results, self._abandon, prefix)  # it may be dropped before it starts
        return results

    def close(self) -> None:
        """End every process of the pool, busy or not, and remove its folder."""
        self._failure = "The pool is closed. Use its map inside the `with worker_map()` block."
        try:
            self._coordinator.terminate()
            self._coordinator.communicate()
        finally:
            self._context.destroy(linger=0)
            shutil.rmtree(self._folder, ignore_errors=True)

    def _results(self, prefix: bytes, count: int) -> Iterator[Any]:
        outcomes = self._outcomes[prefix]
        try:
            for index in range(count):
                while index not in outcomes:
                    with self._lock:
                        if index not in outcomes:
                            self._receive()
                yield unpack_result(outcomes.pop(index))
            del self._outcomes[prefix]
        finally:
            self._abandon(prefix)

    def _abandon(self, prefix: bytes) -> None:
        # The garbage collector may call this in the middle of a message, so it sends nothing.
        if self._outcomes.pop(prefix, None) is not None:
            self._abandoned.append(prefix)

    def _receive(self) -> None:
        """Wait for one outcome, of any map, or for the coordinator's end."""
        self._check_health()
        if self._socket in dict(self._poller.poll()):
            _, task_id, outcome, *_ = self._socket.recv_multipart()
            number, colon, index = task_id.partition(b":")
            self._outcomes.get(number + colon, {})[int(index)] = outcome
        else:
            self._failure = self._last_words.read().decode(errors="replace") or (
                "The pool's broker died, as when it is killed or memory runs out. Run again."
            )

    def _check_health(self) -> None:
        if self._failure:
            raise WorkerError(self._failure)


def _link_timeout() -> int:
    text = os.environ.get("GPFEATURES_LINK_TIMEOUT") or str(DEFAULT_LINK_TIMEOUT)
    with suppress(ValueError):
        if 2 <= int(text) <= 86_400:
            return int(text)
    raise InputError(
        f"GPFEATURES_LINK_TIMEOUT is {text!r}. Give whole seconds from 2 to 86400, or unset it."
    )


def _start_coordinator(folder: Path, plan: dict[str, Any]) -> subprocess.Popen[bytes]:
    # Local workers import what we can, except from the current folder.
    here = os.path.realpath(os.curdir)
    search_path = [str(entry) for entry in sys.path if os.path.realpath(entry) != here]
    try:
        (folder / "plan.json").write_text(json.dumps(plan))
        return subprocess.Popen(
            [*protocol.module_command(sys.executable, "coordinator"), folder, str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(search_path)},
            start_new_session=True,  # Ctrl-C reaches the caller alone
        )
    except OSError as error:
        shutil.rmtree(folder, ignore_errors=True)
        raise WorkerError(f"Cannot start workers: {error}. Mend that, or use one worker.") from None
