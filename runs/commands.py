"""Every command, timed: `python -m gpfeatures.runs.commands [--cold] [--peers] [WORD ...]`.

Each case runs at a usual size and at ten times that, from the command line and from Python (where
loading is not counted), on one worker. Words choose cases by name, or add a problem's .py file.
 `--cold` adds a run with
nothing compiled, and `--peers` the table of `peers`.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import chdir
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import gpfeatures

_ONE = {"workers": 1}
_IN_PYTHON = """
import json, sys, time, gpfeatures
name, operands, settings = json.loads(sys.argv[1])
function = getattr(gpfeatures, name)
settings |= {"ask": lambda prompt: "quit"} if name == "play" else {}
began = time.process_time()
function(*operands, **settings)
print(time.process_time() - began)
"""


class Call(NamedTuple):
    command: str
    operands: list[str]
    settings: dict[str, Any]


def _table(rows: int, columns: int) -> str:
    """Numbers and categories, with a class that depends on a few of their combinations."""
    if not Path(name := f"table-{rows}-{columns}.csv").exists():
        rng = np.random.default_rng(rows)
        x = rng.normal(size=(rows, columns)).round(3)
        odds = x[:, 0] + 3.0 * ((x[:, 1] > 0.3) & (x[:, 2] < 0)) - 2 * x[:, 3] * x[:, 4]
        table = pd.DataFrame(x).add_prefix("c")
        table[table.columns[-columns // 5 :]] = rng.choice(list("abcd"), (rows, columns // 5))
        table.assign(target=odds > rng.logistic(size=rows)).to_csv(name, index=False)
    return name


def _fitted() -> str:
    if not Path("fitted").exists():
        gpfeatures.fit(_table(2_000, 20), out="fitted", folds=2, workers=1, progress=False)
    return "fitted"


def _model(features: int) -> str:
    if not Path(out := f"model-{features}").exists():
        quick = {"games": 100, "test_games": 2, "curve_games": 2, "progress": False}
        gpfeatures.evolve("backgammon", method="rgo", features=features, out=out, **quick, **_ONE)  # type: ignore[arg-type]
    return out


def _cases(problems: list[str]) -> Iterator[tuple[str, Callable[[int], Call]]]:
    def evolve(problem: str, **settings: Any) -> Call:
        return Call("evolve", [problem], {"test_games": 200, "curve_games": 20, **_ONE, **settings})

    def of_problem(problem: str) -> Iterator[tuple[str, Callable[[int], Call]]]:
        name = Path(problem).stem
        yield (
            f"evolve {name}, 1,000 games",
            lambda n: evolve(problem, games=1_000 * n, features=200),
        )
        yield (
            f"match {name}, 2,000 games",
            lambda n: Call("match", [problem, "random", "random"], {"games": 2_000 * n, **_ONE}),
        )
        yield f"check {name}, 10 games", lambda n: Call("check", [problem], {"games": 10 * n})

    for problem in problems:
        yield from of_problem(problem)
    yield (
        "evolve by RGO, 1,000 features",
        lambda n: evolve("backgammon", method="rgo", games=1_000, features=1_000 * n),
    )
    yield (
        "evolve by RGO, 100 polynomial features",
        lambda n: evolve(
            "backgammon", method="rgo", operators="polynomial", games=1_000, features=100 * n
        ),
    )
    yield (
        "evolve by IA, 10 generations",
        lambda n: evolve(
            "backgammon",
            method="ia",
            generations=10 * n,
            children=4,
            child_games=20,
            duel_games=10,
            confirm_games=10,
        ),
    )
    yield (
        "compare, 2 seeds",
        lambda n: Call(
            "compare",
            ["tictactoe"],
            {"seeds": 2 * n, "games": 2_000, "test_games": 200, "cross_games": 200, **_ONE},
        ),
    )
    yield (
        "run, 2,000 games",
        lambda n: Call("run", ["findings-tictactoe"], {"seeds": 1, "games": 2_000 * n, **_ONE}),
    )
    yield (
        "resume, 1,000 games",
        lambda n: Call("resume", [_model(100)], {"games": 1_000 * n, **_ONE}),
    )
    yield "show, 1,000 features", lambda n: Call("show", [_model(1_000 * n)], {})
    yield "export, 1,000 features", lambda n: Call("export", [_model(1_000 * n)], {})
    yield (
        "moves, 1,000 features",
        lambda n: Call("moves", ["backgammon"], {"model": _model(1_000 * n)}),
    )
    yield "play, 1,000 features", lambda n: Call("play", ["backgammon", _model(1_000 * n)], {})
    yield "fit, 2,000 rows of 20", lambda n: Call("fit", [_table(2_000 * n, 20)], _ONE)
    yield (
        "predict, 20,000 rows of 20",
        lambda n: Call("predict", [_fitted(), _table(20_000 * n, 20)], {}),
    )


def _run(words: list[str], cache: str | None = None) -> tuple[float, float, str]:
    """CPU seconds, peak megabytes and the last line of output."""
    environment = os.environ | ({"NUMBA_CACHE_DIR": cache} if cache else {})
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as typed:
        print("start 31" if "moves" in words else "quit", file=typed, flush=True)
        typed.seek(0)
        process = subprocess.Popen(
            [sys.executable, *words], stdin=typed, stdout=output, stderr=output, env=environment
        )
        _, status, usage = os.wait4(process.pid, 0)
        output.seek(0)
        last = output.read().splitlines()[-1]
    if status:
        raise RuntimeError(f"{words}: {last}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, last


def _from_shell(call: Call, cache: str | None = None) -> tuple[float, float]:
    words = ["-m", "gpfeatures", call.command, *call.operands]
    for key, value in call.settings.items():
        flag = key in ("games", "workers", "model")
        words += [f"--{key}", str(value)] if flag else ["--set", f"{key}={value}"]
    return _run(words, cache)[:2]


def _from_python(call: Call) -> float:
    call.operands.extend(["start 31"] * (call.command == "moves"))
    return float(_run(["-c", _IN_PYTHON, json.dumps(call)])[2])


def main(words: list[str]) -> None:
    plugins = [str(Path(word).absolute()) for word in words if word.endswith(".py")]
    chosen = [word for word in words if not word.startswith("--") and not word.endswith(".py")]
    print(
        "| Case | Command, s | Python, s | MB | ×10: command | Python | MB |"
        + " Cold, s |" * ("--cold" in words)
    )
    print("|---" + "|--:" * (6 + ("--cold" in words)) + "|")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name, sized in _cases(["backgammon", "checkers", "tictactoe", "go", *plugins]):
            if chosen and not any(word in name for word in chosen):
                continue
            _from_shell(sized(1))  # compiles
            cells = []
            for times in (1, 10):
                seconds, megabytes = _from_shell(sized(times))
                cells += [f"{seconds:.1f}", f"{_from_python(sized(times)):.1f}", f"{megabytes:.0f}"]
            if "--cold" in words:
                cells.append(f"{_from_shell(sized(1), tempfile.mkdtemp(dir=folder))[0]:.0f}")
            print(f"| {name} | {' | '.join(cells)} |", flush=True)
    if "--peers" in words:
        from .peers import main as beside_peers

        beside_peers()


if __name__ == "__main__":
    main(sys.argv[1:])
