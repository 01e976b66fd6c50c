"""The commands and their arguments. This imports nothing heavy, so that `--help` is instant."""

import argparse
from importlib.metadata import version
from typing import Any, NoReturn

from gpfeatures.errors import InputError, unknown

_PLAYER = "a run folder, a model file or a built-in player (random, shipped, pubeval, ...)"
_ARGUMENTS: dict[str, dict[str, Any]] = {
    "problem": {"help": "backgammon, checkers, tictactoe, go, a plug-in, or a .py file"},
    "table": {"help": "a CSV, TSV, ARFF or .data file"},
    "--target": {"metavar": "COLUMN", "help": "of a table: what to predict (default: the last)"},
    "--operators": {"help": "boolean (the default), polynomial, or a .py file of your own"},
    "a": {"help": _PLAYER},
    "b": {"help": "the other player"},
    "model": {"help": "a run folder, a model file, or a problem's name for its shipped model"},
    "model?": {"nargs": "?", "help": _PLAYER},
    "recipe": {"help": "a .toml file, a run folder, or the name of a shipped recipe"},
    "folder": {"help": "a run folder"},
    "--method": {
        "help": "guided (the default), linearise, rgo, ia, adaptive, tune, none, or a .py file"
    },
    "--methods": {"help": "as in rgo,ia,none (the default), or ia:children=5,ia:children=30"},
    "--seeds": {"type": int, "help": "independent runs of each method (default 10)"},
    "--features": {"type": int, "help": "the most features that a model may end with"},
    "--games": {"type": int, "help": "how many games to play"},
    "--seconds": {"type": float, "help": "or how long: wall time, but CPU time in a comparison"},
    "--start": {"metavar": "MODEL", "help": "a model to go on from"},
    "--opponent": {"metavar": "PLAYER", "help": "the yardstick, which is only measured against"},
    "--model": {"metavar": "PLAYER", "help": "rank the moves by this player's values"},
    "--depth": {"type": int, "help": "plies of lookahead; 1, the default, is none"},
    "--depth-a": {"type": int, "help": "the lookahead of A alone"},
    "--depth-b": {"type": int, "help": "the lookahead of B alone"},
    "--format": {
        "help": "python (the default; needs only numpy), sympy, or latex (for a .tex file)"
    },
    "--second": {"action": "store_true", "help": "let the model move first"},
    "--seed": {"type": int, "help": "decides all chance"},
    "--workers": {"type": int, "help": "processes (default: the cores that may be used)"},
    "--hosts": {"metavar": "FILE", "help": "a SCOOP host file, or `slurm`, to work over SSH"},
    "--out": {"metavar": "PATH", "help": "where to write; it is never overwritten"},
    "--set": {
        "action": "extend",
        "nargs": "+",
        "metavar": "KEY=VALUE",
        "help": "any setting (see `gpfeatures settings`); options.KEY is the problem's own",
    },
    "--json": {"action": "store_true", "help": "print JSON, and nothing else"},
}
_ANY = "--operators --features --seconds --seed --workers --hosts --out --set --json"
_RUN = f"--games --depth --start --opponent {_ANY}"
_COMMANDS = {
    "evolve": ("Evolve features for a problem.", f"problem --method {_RUN}"),
    "compare": (
        "Compare methods on a problem or a table.",
        f"problem --methods --seeds --target {_RUN}",
    ),
    "fit": ("Evolve features for a table.", f"table --target --method {_ANY}"),
    "predict": ("Apply a table's model to rows, and print CSV.", "model table --out --json"),
    "run": ("Run a recipe.", f"recipe --seeds {_RUN}"),
    "resume": (
        "Finish a stopped run. --games or --seconds add to its budget.",
        "folder --games --seconds --workers --hosts --json",
    ),
    "match": (
        "Play A against B, from both seats.",
        "problem a b --games --depth --depth-a --depth-b --seed --workers --set --json",
    ),
    "show": ("List a model's features.", "model --json"),
    "export": ("Write a model as code or formulas.", "model --format --out --json"),
    "moves": (
        "List the moves of each line `POSITION [ROLL]` on standard input.",
        "problem --model --depth --set --json",
    ),
    "play": ("Play against a model.", "problem model? --depth --second --seed --set"),
    "check": ("Test a problem by random play.", "problem --games --seed --set --json"),
    "settings": ("List every setting.", ""),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        advice = f"See `{self.prog} --help`"
        if "required" in message and (operands := self._get_positional_actions()):
            message = "something is missing"
            advice = f"Write: {self.prog} {' '.join(each.dest.upper() for each in operands)}"
        raise InputError(f"{message[0].upper()}{message[1:]}. {advice}.")


def parse_arguments(words: list[str]) -> dict[str, Any]:
    """The command and the arguments that were given."""
    parser = _Parser(prog="gpfeatures", description="Evolve readable features for a linear model.")
    parser.add_argument("--version", action="version", version=version("gpfeatures"))
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, (summary, arguments) in _COMMANDS.items():
        command = commands.add_parser(
            name,
            help=summary,
            description=summary,
            allow_abbrev=False,
            argument_default=argparse.SUPPRESS,
        )
        for argument in arguments.split():
            number: dict[str, Any] = {"metavar": "N"} if "type" in _ARGUMENTS[argument] else {}
            command.add_argument(argument.rstrip("?"), **number, **_ARGUMENTS[argument])
    if words and not words[0].startswith("-") and words[0] not in _COMMANDS:
        raise unknown("command", words[0], _COMMANDS)
    parsed, extra = parser.parse_known_args(words or ["--help"])
    for word in extra:
        if not word.startswith("-"):
            raise InputError(f"{word!r} is one word too many. Write lists with commas, as in a,b.")
        flags = [each for each in _COMMANDS[parsed.command][1].split() if each.startswith("-")]
        raise unknown("argument", word, flags)
    return vars(parsed)
