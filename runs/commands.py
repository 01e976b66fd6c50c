"""Time everything: `python -m gpfeatures.runs.commands [--warm] [WORD ...] [GAME.py ...]`.

Each case runs with nothing compiled, then at its size and at ten times that, as a command and from
Python (where importing is not counted). Times are wall seconds on one worker, so keep the machine
idle. Then come `start`, `limits` and, with the `bench` extra, `peers`. Words choose among all these
by name, a .py file adds a game, and `--warm` leaves out compiling.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from .cases import Call, Case, cases, past_limits

_PROBLEMS = ["backgammon", "checkers", "tictactoe", "go", str(Path(__file__).with_name("kalah.py"))]
_POSITION = "start 31"
_IN_PYTHON = """
import json, sys, time, gpfeatures
name, operands, settings = json.loads(sys.argv[1])
function = getattr(gpfeatures, name)
began = time.perf_counter()
function(*operands, **settings)
print("\\n", time.perf_counter() - began)
"""
# A child starts with its parent's peak memory, so a small process stands between.
_MEASURED = """
import os, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print("\\n", time.perf_counter() - began, usage.ru_maxrss / 1024, os.waitstatus_to_exitcode(status))
"""


class _Cost(NamedTuple):
    seconds: float
    megabytes: float


def _environment(cache: str | None) -> dict[str, str]:
    return os.environ | ({"NUMBA_CACHE_DIR": cache} if cache else {})


def _last_line(words: list[str], call: Call, cache: str | None) -> str:
    typed = _POSITION if call.command == "moves" else "quit"
    done = subprocess.run(
        words, input=typed, env=_environment(cache), capture_output=True, text=True, check=True
    )
    return done.stdout.splitlines()[-1]


def _from_shell(call: Call, cache: str | None, status: int = 0) -> _Cost:
    *cost, ended = _last_line([sys.executable, "-c", _MEASURED, *call.words], call, cache).split()
    if int(ended) != status:
        raise RuntimeError(f"{call} ended with status {ended}")
    return _Cost(*map(float, cost))


def _from_python(call: Call, cache: str | None) -> float:
    whole = call._replace(operands=call.operands + [_POSITION] * (call.command == "moves"))
    return float(_last_line([sys.executable, "-c", _IN_PYTHON, json.dumps(whole)], call, cache))


def _row(case: Case, cache: str | None) -> str:
    first = _from_shell(case(1), cache)
    cells = [f"{first.seconds:.0f}" if cache else ""]
    for factor in (1, 10):
        cost, in_python = _from_shell(case(factor), cache), _from_python(case(factor), cache)
        cells += [f"{cost.seconds:.1f}", f"{in_python:.1f}", f"{cost.megabytes:.0f}"]
    return " | ".join(cells)


def _until_playing(cache: str | None) -> float:
    """From the README's command, on every core, to the result of its first 2,000 games."""
    words, began = Call("evolve", ["backgammon"], {}).words, time.perf_counter()
    with subprocess.Popen(words, env=_environment(cache), stderr=subprocess.PIPE) as process:
        assert process.stderr
        next(line for line in process.stderr if b"against" in line)
        seconds = time.perf_counter() - began
        process.terminate()
        process.communicate()
    return seconds


def main(words: list[str]) -> None:
    games = [str(Path(word).absolute()) for word in words if word.endswith(".py")]
    chosen = [word for word in words if word != "--warm" and not word.endswith(".py")]

    def wanted(name: str) -> bool:
        return not chosen or any(word in name for word in chosen)

    def new_cache() -> str | None:
        return None if "--warm" in words else tempfile.mkdtemp(dir=folder)

    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        print("| Case | Cold, s | Command, s | Python, s | MB | ×10: command | Python | MB |")
        print("|---" + "|--:" * 7 + "|")
        for name, case in cases(_PROBLEMS + games).items():
            if wanted(name):
                print(f"| {name} | {_row(case, new_cache())} |", flush=True)
        if wanted("start"):
            cache = new_cache()
            first, *later = (f"{_until_playing(cache):.2f}" for _ in range(6))
            print(f"\nPlaying after {first} s at the first start, then {', '.join(later)} s.\n")
        for name, call in past_limits() if wanted("limits") else ():
            cost = _from_shell(call, None, status=2)
            print(
                f"{name}: refused in {cost.seconds:.1f} s and {cost.megabytes:.0f} MB", flush=True
            )
    if wanted("peers") and find_spec("bgbot_cpp"):
        subprocess.run([sys.executable, "-m", "gpfeatures.runs.peers"], check=True)


if __name__ == "__main__":
    main(sys.argv[1:])
