"""SCOOP's broker, taught to run a lost worker's task again and to drop abandoned ones."""

import json
import sys
import threading
from collections import Counter, deque
from pathlib import Path

import zmq
from scoop.broker.brokerzmq import REPLY, REQUEST, TASK, Broker

from gpfeatures.parallel.links import Loss
from gpfeatures.parallel.packing import WorkerError
from gpfeatures.parallel.protocol import CANCEL, FAILED, LOST, ORIGIN, broker_address

MAX_DEATHS = 3  # of workers while they run one task
_IGNORED = [b"", b""]  # a message of no type that SCOOP's loop knows


class RetryingBroker(Broker):  # type: ignore[misc]
    """SCOOP's loop has no hooks, so this stands in for its socket and sees every message."""

    def __init__(self, folder: Path) -> None:
        super().__init__(broker_address(folder), "inproc://info")
        self._socket: zmq.Socket[bytes] = vars(self)["task_socket"]
        self.task_socket = self
        self._socket.bind("inproc://reports")
        self._reports = self.context.socket(zmq.DEALER)
        self._reports.connect("inproc://reports")
        self._reports_lock = threading.Lock()
        self._living: set[bytes] = set()
        self._unanswered: dict[bytes, bytes] = {}
        self._deaths: Counter[bytes] = Counter()
        self._own_messages: deque[list[bytes]] = deque()

    def expect(self, workers: list[str]) -> None:
        """Name workers that may ask for tasks, before the loop starts."""
        self._living.update(name.encode() for name in workers)

    def report(self, loss: Loss) -> None:
        """Tell the loop, from any thread, that workers are gone."""
        with self._reports_lock:
            self._reports.send_multipart([LOST, json.dumps(loss).encode()])

    def poll(self, timeout: int) -> bool:
        return True  # recv_multipart does the waiting

    def recv_multipart(self) -> list[bytes]:
        if self._own_messages:
            message = self._own_messages.popleft()
        else:
            message = self._socket.recv_multipart()
        sender, kind, *body = message
        if kind == TASK:
            self._unanswered[body[0]] = body[1]
        elif kind == REPLY:
            self._deaths.pop(body[0], None)
            if self._unanswered.pop(body[0], None) is None:
                return _IGNORED
        elif kind == REQUEST and sender not in self._living:
            return _IGNORED
        elif kind == CANCEL:
            self._cancel(prefix=body[0])
        elif kind == LOST:
            self._lose(Loss(*json.loads(body[0])))
        elif kind == FAILED:
            raise WorkerError(body[0].decode())
        return message

    def send_multipart(self, message: list[bytes]) -> None:
        try:
            self._socket.send_multipart(message)
        except zmq.ZMQError as error:
            if error.errno != zmq.EHOSTUNREACH:
                raise
            if message[1] == TASK:
                # Its link will say why. Meanwhile the task, which is blameless, need not wait.
                loss = Loss([message[0].decode()], cause="", crashed=False)
                self._own_messages.append([b"", LOST, json.dumps(loss).encode()])

    def _cancel(self, prefix: bytes) -> None:
        for task_id in [key for key in self._unanswered if key.startswith(prefix)]:
            del self._unanswered[task_id]
        wanted = [entry for entry in self.unassigned_tasks if entry[0] in self._unanswered]
        self.unassigned_tasks.clear()
        self.unassigned_tasks.extend(wanted)

    def _lose(self, loss: Loss) -> None:
        workers = [name.encode() for name in loss.workers]
        for worker in workers:
            if worker in self.available_workers:
                self.available_workers.remove(worker)
            for task_id in self.assigned_tasks.pop(worker, ()):
                if task_id in self._unanswered:
                    self._run_again(task_id, loss)
        if loss.cause:
            self._living.difference_update(workers)
            if not self._living:
                raise WorkerError(
                    f"No workers are left: {loss.cause}. Check memory and links, then run again."
                )
            print(f"gpfeatures: {loss.cause}; workers left: {len(self._living)}.", file=sys.stderr)

    def _run_again(self, task_id: bytes, loss: Loss) -> None:
        self._deaths[task_id] += loss.crashed
        if self._deaths[task_id] == MAX_DEATHS:
            raise WorkerError(
                f"{MAX_DEATHS} workers died while running the same task; lastly {loss.cause}. "
                "It crashes or runs out of memory: try it with one worker."
            )
        self._own_messages.append([ORIGIN, TASK, task_id, self._unanswered[task_id]])
