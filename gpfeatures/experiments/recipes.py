"""Recipes: settings in a TOML file. A run's own `settings.toml` is one."""

import re
import tomllib
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

import tomli_w

from gpfeatures.errors import InputError, unknown
from gpfeatures.experiments.settings import BUDGETS, PLAYER_KEYS
from gpfeatures.files import TABLE_SUFFIXES, PathLike, read_text

MAX_BYTES, MAX_VALUES = 1 << 20, 50_000
_CODE_KEYS = ("problem", "method", "proposer", "operators")


def shipped_recipes() -> dict[str, Path]:
    found = (Path(str(each)) for each in files("gpfeatures.runs").iterdir())
    return {path.stem: path for path in found if path.suffix == ".toml"}


def find_recipe(recipe: PathLike) -> Path:
    path = Path(recipe)
    if (path / "settings.toml").is_file():
        return path / "settings.toml"
    if path.is_file():
        return path
    name, shipped = str(recipe).lower().removesuffix(".toml"), shipped_recipes()
    if name not in shipped:
        raise unknown("recipe", str(recipe), shipped, ", or give a .toml file")
    return shipped[name]


def read_recipe(path: Path) -> dict[str, Any]:
    """A recipe's settings. Its paths are taken from its own folder."""
    text = read_text(path, "recipe", MAX_BYTES)
    if sum(map(text.count, ",=")) > MAX_VALUES:
        raise InputError(f"{path} is past the limit of {MAX_VALUES:,} values. Shorten it.")
    try:
        recipe = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not valid TOML: {error}.\n"
            "Write key = value, with text in quotes and Windows paths in 'single quotes'."
        ) from None
    except RecursionError:
        raise InputError(f"{path} nests too deeply. A recipe needs three levels at most.") from None
    return anchored(recipe, path.parent)


def recipe_text(settings: Mapping[str, Any]) -> str:
    heading = "# Repeat this with: gpfeatures run settings.toml\n"
    return heading + tomli_w.dumps(anchored(settings, Path()))


def anchored(settings: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """The settings with each path as an absolute one. A bare word is a name, not a path."""

    def absolute(key: str, value: Any) -> Any:
        if key == "sweep" and isinstance(value, dict):
            return anchored(value, folder)
        if isinstance(value, list) and key in (*_CODE_KEYS, *PLAYER_KEYS):
            return [absolute(key, each) for each in value]
        if not isinstance(value, str):
            return value
        if key == "operators" and "," in value:
            return ",".join(absolute(key, each.strip()) for each in value.split(","))
        is_code = key in _CODE_KEYS and value.lower().endswith(".py")
        is_code |= key == "problem" and ("/" in value or value.lower().endswith(TABLE_SUFFIXES))
        is_model = key in PLAYER_KEYS and ("/" in value or value.lower().endswith(".json"))
        return str((folder / Path(value).expanduser()).absolute()) if is_code or is_model else value

    result = {key: absolute(key, value) for key, value in settings.items()}
    if isinstance(methods := result.get("methods"), list):
        entries = (method_settings(each) if isinstance(each, str) else each for each in methods)
        result["methods"] = [anchored(e, folder) if isinstance(e, dict) else e for e in entries]
    return result


def parse_assignment(text: str) -> tuple[str, Any]:
    """`KEY=VALUE`, where the value is TOML or else plain text. `a.b=1` gives a table."""
    key, equals, raw = (part.strip() for part in text.partition("="))
    if not equals or not key:
        raise InputError(f"{text!r} is not a setting. Write KEY=VALUE, as in step=0.1.")
    try:
        value = tomllib.loads(f"value = {raw}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        value = raw
    key, dot, inner = key.partition(".")
    return key.lower().replace("-", "_"), {inner: value} if dot else value


def merged(settings: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Settings with changes on top. Tables combine, and a new budget replaces the old."""
    new_budget = any(key in changes for key in BUDGETS)
    result = {k: v for k, v in settings.items() if not (new_budget and k in BUDGETS)}
    for key, value in changes.items():
        both_tables = isinstance(value, dict) and isinstance(result.get(key), dict)
        result[key] = result[key] | value if both_tables else value
    return result


def method_settings(text: str) -> dict[str, Any]:
    """`ia:children=5:accept=best` as a table."""
    method, *changes = re.split(r":(?=[\w.-]+=)", text.strip())
    name = ":".join([Path(method).stem if method.endswith(".py") else method, *changes])
    return {"name": name, "method": method, **dict(map(parse_assignment, changes))}
