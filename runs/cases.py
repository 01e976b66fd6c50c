"""What `commands` times. Each case takes a factor, 1 or 10, and makes its own input files."""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

_BRIEF = {"test_games": 200, "curve_games": 20}
_TINY_IA = {"children": 4, "child_games": 20, "duel_games": 10, "confirm_games": 10}
_WITH_WORKERS = ("evolve", "compare", "run", "resume", "match", "fit")


class Call(NamedTuple):
    command: str
    operands: list[str]
    settings: dict[str, Any]

    @property
    def words(self) -> list[str]:
        words = [sys.executable, "-m", "gpfeatures", self.command, *self.operands]
        for key, value in self.settings.items():
            flag = key in ("games", "workers", "model", "out")
            words += [f"--{key}", str(value)] if flag else ["--set", f"{key}={value}"]
        return words


Case = Callable[[int], Call]


def _call(command: str, *operands: str, **settings: Any) -> Call:
    return Call(
        command, list(operands), settings | ({"workers": 1} if command in _WITH_WORKERS else {})
    )


def _made(out: str, call: Call) -> str:
    if not Path(out).exists():
        subprocess.run([*call.words, "--out", out], check=True, capture_output=True)
    return out


def table(rows: int, columns: int = 20) -> str:
    """Numbers and categories, with a class that depends on a few of their combinations."""
    if not Path(name := f"table-{rows}-{columns}.csv").exists():
        rng, words = np.random.default_rng(rows), columns // 5
        x = rng.normal(size=(rows, columns - words)).round(3)
        odds = x[:, 0] + 3.0 * ((x[:, 1] > 0.3) & (x[:, 2] < 0)) - 2 * x[:, 3] * x[:, 4]
        levels, classes = rng.choice(list("abcd"), (rows, words)), odds > rng.logistic(size=rows)
        with Path(name).open("w") as file:
            print(*(f"c{i}" for i in range(columns)), "target", sep=",", file=file)
            for numbers, codes, target in zip(x, levels, classes, strict=True):
                print(*numbers.tolist(), *codes, target, sep=",", file=file)
    return name


def _model(features: int) -> str:
    call = _call("evolve", "backgammon", method="rgo", features=features, games=100, **_BRIEF)
    return _made(f"model-{features}", call)


def _of_problem(problem: str) -> dict[str, Case]:
    name = Path(problem).stem
    return {
        f"evolve {name}, 1,000 games": lambda n: _call(
            "evolve", problem, games=1_000 * n, **_BRIEF
        ),
        f"match {name}, 10,000 games": lambda n: _call(
            "match", problem, "frozen", "random", games=10_000 * n
        ),
        f"check {name}, 20 games": lambda n: _call("check", problem, games=20 * n),
    }


def cases(problems: list[str]) -> dict[str, Case]:
    def evolve(problem: str, method: str, **settings: Any) -> Call:
        return _call("evolve", problem, method=method, **_BRIEF, **settings)

    few = {"games": 2_000, "test_games": 200, "cross_games": 200}
    return {name: case for each in problems for name, case in _of_problem(each).items()} | {
        "evolve by RGO, 1,000 features": lambda n: evolve(
            "backgammon", "rgo", games=2_000, features=1_000 * n
        ),
        "evolve by RGO, 100 polynomial features": lambda n: evolve(
            "backgammon", "rgo", games=2_000, features=100 * n, operators="polynomial"
        ),
        "evolve by linearise, 1,000 features": lambda n: evolve(
            "backgammon", "linearise", games=10_000, features=1_000 * n
        ),
        "evolve by IA, 35 generations": lambda n: evolve(
            "backgammon", "ia", generations=35 * n, **_TINY_IA
        ),
        "compare, 3 seeds": lambda n: _call("compare", "tictactoe", seeds=3 * n, **few),
        "run, 20,000 games": lambda n: _call(
            "run", "findings-tictactoe", seeds=1, games=20_000 * n
        ),
        "resume, 5,000 games": lambda n: _call("resume", _model(100), games=5_000 * n),
        "the report (resume), 1,000 features": lambda n: _call("resume", _model(1_000 * n)),
        "show, 1,000 features": lambda n: _call("show", _model(1_000 * n)),
        "export, 1,000 features": lambda n: _call("export", _model(1_000 * n)),
        "moves, 1,000 features": lambda n: _call("moves", "backgammon", model=_model(1_000 * n)),
        "play, 1,000 features": lambda n: _call("play", "backgammon", _model(1_000 * n)),
        "fit, 5,000 rows": lambda n: _call("fit", table(5_000 * n)),
        "fit, 20 columns": lambda n: _call("fit", table(1_000, 20 * n)),
        "predict, 20,000 rows": lambda n: _call(
            "predict", _made("fitted", _call("fit", table(2_000))), table(20_000 * n)
        ),
    }


def past_limits() -> Iterator[tuple[str, Call]]:
    """Files that must be refused. The fault comes last, where it takes longest to find."""
    model = json.loads(Path(__file__).with_name("shipped-tictactoe.json").read_text())

    def with_trees(*trees: str) -> str:
        alike = {"phase": 0, "weights": [0.1], "activity": [0.5]}
        features = [{"name": f"f{i}", "tree": t} | alike for i, t in enumerate(trees, 1)]
        return json.dumps(model | {"features": features})

    def chain(gates: int) -> str:
        return "AND " * gates + "x1 " * (gates + 1)

    doubling = (f"AND f{i} f{i}" for i in range(1, 5_000))
    files: dict[str, Callable[[], str]] = {
        "exponential.json": lambda: with_trees("AND x0 x1", *doubling),
        "many-features.json": lambda: with_trees(*["x1"] * 60_000),
        "many-nodes.json": lambda: with_trees(*[chain(60)] * 20_000),
        "last-too-tall.json": lambda: with_trees(*[chain(24)] * 19_999, chain(65)),
        "nested.json": lambda: '{"notes":' + "[" * 100_000,
        "many-values.json": lambda: json.dumps(model | {"inputs": ["a"] * 3_900_000}),
        "many-keys.json": lambda: json.dumps(model | dict.fromkeys(map(str, range(390_000)), 0)),
        "large.json": lambda: " " * 40_000_000,
        "nested.toml": lambda: "a = " + "[" * 400_000,
        "many-values.toml": lambda: f'problem = "tictactoe"\nmethods = [{"1," * 49_000}]',
        "many-methods.toml": lambda: (
            'problem = "tictactoe"\n[sweep]\n' + "".join(f"k{i} = [1, 2]\n" for i in range(24_000))
        ),
    }
    for name, text in files.items():
        Path(name).write_text(text())
        yield name, _call("run" if name.endswith(".toml") else "show", name)
