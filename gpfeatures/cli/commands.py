"""Each command is the Python function of the same name, with its result as text or JSON."""

import json
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from dataclasses import fields
from typing import Any

import gpfeatures
from gpfeatures.cli.texts import describe, settings_text
from gpfeatures.errors import InputError
from gpfeatures.experiments.listing import Moves, list_moves
from gpfeatures.experiments.progress import reporting
from gpfeatures.experiments.recipes import merged, parse_assignment
from gpfeatures.problem.checker import quick_check
from gpfeatures.problem.game import load_game
from gpfeatures.tasks.players import find_player

_TAKE_SETTINGS = ("evolve", "compare", "fit", "run")
_NOT_SETTINGS = ("hosts", "map", "out", "progress", "recipe", "table", "workers")


def execute(arguments: dict[str, Any]) -> None:
    command, as_json = arguments.pop("command"), arguments.pop("json", False)
    for text in arguments.pop("set", []):
        key, value = parse_assignment(text)
        if key in _NOT_SETTINGS or (key != "options" and command not in _TAKE_SETTINGS):
            raise InputError(f"{command} has no setting {key!r}. See `gpfeatures {command} -h`.")
        if key == "options" and not isinstance(value, dict):
            raise InputError("Name the problem's option, as in options.size=7.")
        if key in arguments and not isinstance(value, dict):
            raise InputError(f"{key} is given twice. Give it once.")
        arguments |= merged({key: arguments.get(key)}, {key: value})
    if command == "settings":
        print(settings_text())
    elif command == "play":
        gpfeatures.play(**arguments)
    else:
        out = sys.stdout
        with redirect_stdout(sys.stderr):  # a plug-in's own prints stay out of the JSON
            results = (
                _answers(**arguments)
                if command == "moves"
                else [getattr(gpfeatures, command)(**arguments)]
            )
            for result in results:
                text = json.dumps(result, default=_fields) if as_json else describe(result)
                print(text, file=out, flush=True)


def _fields(result: Any) -> dict[str, Any]:
    return {field.name: getattr(result, field.name) for field in fields(result) if field.repr}


def _answers(
    problem: str, model: str | None = None, depth: int = 1, options: dict[str, Any] | None = None
) -> Iterator[Moves]:
    with reporting(True):
        game = load_game(problem, options)
        quick_check(game)
        player = None if model is None else find_player(game, model, depth)
    for number, raw in enumerate(sys.stdin.buffer, 1):
        if line := raw.decode("utf-8-sig", errors="replace").strip():
            try:
                yield list_moves(game, line, player)
            except InputError as error:
                raise InputError(f"Line {number}: {error}") from None
