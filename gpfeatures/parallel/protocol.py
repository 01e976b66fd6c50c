"""What the processes of a pool agree on: message names, socket folders and how they start."""

import re
import tempfile
from pathlib import Path

# SCOOP's names, repeated so that the caller need not import SCOOP, which has global state.
TASK = b"T"
REPLY = b"RP"

ORIGIN = b"origin"  # the caller's address at the broker
CANCEL = b"cancel"  # caller: drop the waiting tasks whose ids have this prefix
FAILED = b"failed"  # worker: I cannot start, for this reason
LOST = b"lost"  # coordinator: these workers are gone

# Starts each line that a node reports, since login scripts may print there too.
REPORT_MARK = "gpfeatures-node "

IN_WORKER = "GPFEATURES_IN_WORKER"
WORKER_ENVIRONMENT = {
    IN_WORKER: "1",
    "BLIS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "NUMBA_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
}

# How soon to try again a socket that does not exist yet; ZeroMQ's 100 ms would slow each start.
RECONNECT_MILLISECONDS = 10


def module_command(python: str, module: str) -> list[str]:
    """Run a module of this package, unbuffered and without the current folder on sys.path."""
    return [python, "-P", "-u", "-m", f"gpfeatures.parallel.{module}"]


def make_private_folder() -> Path:
    """Make a folder for sockets that only this user can enter."""
    # A socket's path holds about 100 bytes, and ssh gives ':' and '%' a meaning.
    fits = re.fullmatch(r"[\w/.-]{1,50}", tempfile.gettempdir(), re.ASCII)
    return Path(tempfile.mkdtemp(prefix="gpfeatures-", dir=None if fits else "/tmp"))


def broker_socket(folder: Path) -> Path:
    return folder / "broker"


def broker_address(folder: Path) -> str:
    return f"ipc://{broker_socket(folder)}"
