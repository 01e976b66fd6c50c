"""The process that runs the broker and holds the link to every host.

It ends on SIGTERM, with the caller, or when the pool fails. Then it says why on standard output,
which holds nothing else.
"""

import json
import os
import queue
import resource
import select
import shutil
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from gpfeatures.parallel.hosts import Host
from gpfeatures.parallel.links import Link, LocalLink, SshLink
from gpfeatures.parallel.packing import WorkerError
from gpfeatures.parallel.scoop_import import import_scoop

HEARTBEAT_SECONDS = 0.5
CLOSING_SECONDS = 3.0


class Coordinator:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._links: list[Link] = []
        self._ending: queue.SimpleQueue[str] = queue.SimpleQueue()

    def run(self, caller: int) -> str:
        """Serve until the caller is done or the pool fails, and return the reason for a failure."""
        signal.signal(signal.SIGTERM, lambda *_: self._ending.put(""))
        _allow_a_socket_for_each_worker()
        try:
            self._open_links()
            self._in_background(self._serve)
            self._in_background(lambda: self._watch_caller(caller))
            return self._ending.get()
        except WorkerError as error:
            return str(error)
        finally:
            for link in self._links:
                link.hang_up()
            deadline = time.monotonic() + CLOSING_SECONDS
            for link in self._links:
                link.finish(deadline)
            shutil.rmtree(self._folder, ignore_errors=True)

    def _open_links(self) -> None:
        plan = json.loads((self._folder / "plan.json").read_text())
        for number, entry in enumerate(plan["hosts"]):
            host = Host(*entry)
            node = (host, number, self._folder, plan["preload"])
            self._links.append(
                LocalLink(*node) if host.is_local else SshLink(*node, plan["link_timeout"])
            )

    def _serve(self) -> None:
        import_scoop()
        from gpfeatures.parallel.broker import RetryingBroker

        broker = RetryingBroker(self._folder)
        admitted = threading.Barrier(len(self._links) + 1)

        def follow(link: Link) -> None:
            broker.expect(link.admit())
            admitted.wait()
            for loss in link.losses():
                broker.report(loss)

        for link in self._links:
            self._in_background(partial(follow, link))
        # No task runs before every host is admitted, so a bad host fails even a short run.
        admitted.wait()
        broker.run()

    def _watch_caller(self, caller: int) -> None:
        # The pipe can outlive the caller, in a process that the caller forked.
        while (
            not select.select([sys.stdin], [], [], HEARTBEAT_SECONDS)[0] and os.getppid() == caller
        ):
            for link in self._links:
                link.beat()
        self._ending.put("")

    def _in_background(self, work: Callable[[], None]) -> None:
        def guarded() -> None:
            try:
                work()
            except WorkerError as error:
                self._ending.put(str(error))
            except Exception:
                self._ending.put(f"The pool's broker failed.\n{traceback.format_exc()}")

        threading.Thread(target=guarded, daemon=True).start()


def _allow_a_socket_for_each_worker() -> None:
    """The usual limit on open files, 1,024, is too few for a large cluster."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


if __name__ == "__main__":
    reason = Coordinator(Path(sys.argv[1])).run(caller=int(sys.argv[2]))
    with suppress(BrokenPipeError):
        sys.stdout.buffer.write(reason.encode(errors="replace"))
    os._exit(0)  # without waiting for the broker's sockets
