"""A worker: SCOOP's controller loop and queue, fed through one unix socket."""

import importlib
import os
import signal
import traceback
from functools import partial
from pathlib import Path
from typing import Any

import scoop
import zmq
from scoop import _control, _types, futures
from scoop._comm.scoopzmq import REPLY, STATUS_DONE, ZMQCommunicator

from gpfeatures.parallel import protocol
from gpfeatures.parallel.packing import run_task

# SCOOP keeps timings for each callable, for ever, and they fail if the clock is set back.
# One callable with no name gets one empty record.
_RUN_TASK = partial(run_task)


class BrokerOnlyCommunicator(ZMQCommunicator):  # type: ignore[misc]
    """SCOOP's communicator without its TCP ports, its peers and its status reports.

    SCOOP's queue asks for a task only when it is empty, so a worker never holds two.
    """

    def __init__(self, name: str, folder: Path) -> None:
        self.ZMQcontext = zmq.Context()
        self.socket = self.createZMQSocket(zmq.DEALER)
        self.socket.identity = name.encode()
        self.socket.reconnect_ivl = protocol.RECONNECT_MILLISECONDS
        self.socket.connect(protocol.broker_address(folder))
        self.broker_set = {folder}

    def _poll(self, timeout: int) -> bool:
        return bool(self.socket.poll(timeout))

    def _recv(self) -> Any:
        task_id, _, task = self.socket.recv_multipart()[1].partition(b" ")
        future = _types.Future((protocol.ORIGIN, None), _RUN_TASK, task)
        del _control.futureDict[future.id]
        future.id = (protocol.ORIGIN, task_id)  # as the origin's own, its result is sent back
        return future

    def sendResult(self, future: Any) -> None:
        origin, task_id = future.id
        self.socket.send_multipart([REPLY, task_id, future.resultValue, origin])
        self.socket.send_multipart([STATUS_DONE, task_id])

    def shutdown(self) -> None:
        """One worker's end is not the pool's."""


def serve(name: str, folder: Path, preload: list[str]) -> None:
    """Run tasks until killed."""
    vars(scoop).update(worker=name.encode(), IS_ORIGIN=False, SIZE=None)
    communicator = BrokerOnlyCommunicator(name, folder)
    try:
        for module in preload:
            importlib.import_module(module)
    except Exception:
        failure = f"A worker on {os.uname().nodename} cannot start.\n{traceback.format_exc()}"
        communicator.socket.send_multipart([protocol.FAILED, failure.encode(errors="replace")])
        signal.pause()  # a death could overtake the message
    _types.Communicator = lambda: communicator
    _control.execQueue = _types.FutureQueue()
    futures._startup(None)
