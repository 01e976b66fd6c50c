"""Kill a run's processes at random moments: `python -m gpfeatures.runs.kills [KILLS]`. Linux only.

Each run is resumed until it ends, and must give the model of a run that was left alone, with no
hang and no process left behind.
"""

import itertools
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

_COMMAND = [sys.executable, "-m", "gpfeatures"]
_EVOLVE = "evolve tictactoe --method ia --games 400000 --set test_games=2 curve_games=2"
_WARM_UP = "evolve tictactoe --method ia --games 100 --workers 1 --out"
_VICTIMS = ("origin", "broker", "busy worker", "idle worker")
_HANG_SECONDS = 120


def _processes(folder: Path) -> dict[int, str]:
    """The role of each living process that this folder's commands started."""
    mark, found = f"GPFEATURES_KILLS={folder}\0".encode(), {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if mark in (process / "environ").read_bytes():
                command = (process / "cmdline").read_text()
                state, parent, *_ = (process / "stat").read_text().rpartition(")")[2].split()
                role = "broker" if "parallel.coordinator" in command else ""
                if "parallel.node" in Path("/proc", parent, "cmdline").read_text():
                    role = "busy worker" if state == "R" else "idle worker"
                found[int(process.name)] = role
    return found


def _start(folder: Path) -> subprocess.Popen[bytes]:
    resumable = (folder / "settings.toml").exists()
    words = ["resume", str(folder)] if resumable else [*_EVOLVE.split(), "--out", str(folder)]
    return subprocess.Popen(
        [*_COMMAND, *words, "--workers", "2"],
        env=os.environ | {"GPFEATURES_KILLS": str(folder)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )


def _kill(origin: subprocess.Popen[bytes], folder: Path, victim: str) -> bool:
    """Kill a process in this role as soon as there is one, unless the run ends first."""
    while origin.poll() is None:
        roles = _processes(folder) | {origin.pid: "origin"}
        for pid in (pid for pid, role in roles.items() if role == victim):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
                return True
    return False


def _wait(origin: subprocess.Popen[bytes], folder: Path) -> int:
    status, deadline = origin.wait(_HANG_SECONDS), time.monotonic() + _HANG_SECONDS
    while orphans := _processes(folder):
        if time.monotonic() > deadline:
            raise RuntimeError(f"Processes outlived their run: {orphans}")
        time.sleep(0.05)
    return status


def trial_by_kills(wanted: int) -> Counter[str]:
    """Count the kills of each kind. Raises if any run goes wrong."""
    rng, victims, kills = random.Random(0), itertools.cycle(_VICTIMS), Counter[str]()
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(
            [*_COMMAND, *_WARM_UP.split(), Path(scratch, "warm")], check=True, capture_output=True
        )
        began, alone = time.monotonic(), Path(scratch, "alone")
        _wait(_start(alone), alone)
        seconds, victim = time.monotonic() - began, next(victims)
        for folder in (Path(scratch, str(number)) for number in itertools.count()):
            while True:
                origin, before, pause = _start(folder), kills.total(), 0.7 * seconds
                while kills.total() < wanted:
                    time.sleep(rng.uniform(0, pause))
                    if not _kill(origin, folder, victim):
                        break
                    kills[victim] += 1
                    killed, victim, pause = victim, next(victims), 0.1 * seconds
                    if killed != "busy worker":  # after that one, the other worker goes on
                        break
                if _wait(origin, folder) == 0:
                    break
                if kills.total() == before:
                    raise RuntimeError("A run failed although nothing was killed.")
            if (folder / "model.json").read_bytes() != (alone / "model.json").read_bytes():
                raise RuntimeError("A run that was interrupted ended in another model.")
            print(f"{kills.total()} of {wanted} kills", file=sys.stderr)
            if kills.total() == wanted:
                break
    return kills


if __name__ == "__main__":
    counts = trial_by_kills(int(sys.argv[1]) if sys.argv[1:] else 100)
    print(f"Every run ended in the same model, with no hang and no orphan: {dict(counts)}")
