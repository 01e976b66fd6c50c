"""The process that forks one host's workers, reports their deaths, and ends them all.

It runs no task, so it can end a worker that is too busy to notice anything.
"""

import argparse
import importlib
import json
import os
import select
import shutil
import signal
import sys
import threading
import traceback
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import NoReturn

from gpfeatures.parallel import protocol
from gpfeatures.parallel.hosts import usable_cores
from gpfeatures.parallel.scoop_import import import_scoop


def main() -> None:
    settings = _parse_arguments()
    with suppress(PermissionError):  # it leads a group already
        os.setpgid(0, 0)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if the caller ignores it, no death is seen
    import_scoop()
    importlib.import_module("gpfeatures.parallel.worker")  # once, for all the forks
    names = [f"{settings.number}.{index}" for index in range(settings.workers or usable_cores())]
    folder = settings.folder or protocol.make_private_folder()
    workers: dict[int, str] = {}
    try:
        if settings.folder:
            _report(workers=names)
        else:
            from gpfeatures.parallel.edition import edition

            _report(workers=names, folder=str(folder), edition=edition())
        for module in settings.preload:
            with suppress(Exception), redirect_stdout(sys.stderr):  # a worker reports a failure
                importlib.import_module(module)
        lifeline = os.pipe()
        for name in names:
            workers[os.fork() or _become_worker(name, folder, settings.preload, lifeline)] = name
        for ending in (signal.SIGHUP, signal.SIGTERM):
            signal.signal(ending, lambda *_: sys.exit())
        threading.Thread(target=_report_deaths, args=(workers,), daemon=True).start()
        # Over a cut link nothing closes, so silence counts as the end too.
        while select.select([0], [], [], settings.timeout)[0] and os.read(0, 4096):
            pass
        shutil.rmtree(folder, ignore_errors=True)
    except Exception:
        traceback.print_exc()
    finally:
        if not settings.folder:
            shutil.rmtree(folder, ignore_errors=True)
        _end_group(list(workers))


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    parser.add_argument("number", help="of this host in the pool")
    parser.add_argument("workers", type=int, help="0 for one a core")
    parser.add_argument("preload", nargs="*", help="modules that each worker imports")
    parser.add_argument("--folder", type=Path, help="of the broker, if it is on this host")
    parser.add_argument("--timeout", type=float, help="seconds of silence that end this node")
    return parser.parse_args()


def _become_worker(
    name: str, folder: Path, preload: list[str], lifeline: tuple[int, int]
) -> NoReturn:
    def end_with_node() -> None:
        os.read(lifeline[0], 1)
        os.killpg(0, signal.SIGKILL)

    try:
        # Standard input and output are the node's line to the coordinator.
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        os.close(lifeline[1])
        threading.Thread(target=end_with_node, daemon=True).start()
        from gpfeatures.parallel.worker import serve

        serve(name, folder, preload)
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(1)


def _report(**fields: object) -> None:
    with suppress(BrokenPipeError):
        sys.stdout.write(f"{protocol.REPORT_MARK}{json.dumps(fields)}\n")


def _report_deaths(workers: dict[int, str]) -> None:
    with suppress(ChildProcessError):
        while workers:
            pid, status = os.wait()
            if pid in workers:
                _report(worker=workers.pop(pid), status=os.waitstatus_to_exitcode(status))


def _end_group(workers: list[int]) -> None:
    """Kill and reap the workers, then kill whatever their tasks started, and this process."""
    for pid in workers:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    for pid in workers:
        with suppress(ChildProcessError):
            os.waitpid(pid, 0)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    main()
