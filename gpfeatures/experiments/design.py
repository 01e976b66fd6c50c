"""What a comparison runs: its methods, their settings and their seeds."""

import itertools
import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field

from gpfeatures.errors import InputError, unknown
from gpfeatures.experiments.recipes import merged, method_settings
from gpfeatures.experiments.settings import (
    BUDGETS,
    Settings,
    Setup,
    plain_settings,
    prepare,
    with_absolute_players,
)
from gpfeatures.files import TABLE_SUFFIXES
from gpfeatures.options import Options, Pairs
from gpfeatures.plugins import installed

MAX_METHODS = 50
# The same for all methods, so that none is measured more precisely than another.
_MEASURING = {"curve_games": 400, "test_games": 10_000}
_COMMON = {"problem", "options", "opponent", "opponent_depth", "task"}


class Published(Options):
    """Figures from elsewhere, to show beside a method's: by `games`, or else by generation."""

    method: str
    source: str
    equity: list[float] = Field(min_length=1)
    games: list[int] = Field([])


class Plan(Options):
    methods: list[str | dict[str, Any]] = Field(["rgo", "ia", "none"], min_length=1)
    """Names, `name:KEY=VALUE`, or tables of settings with a `name`."""
    sweep: dict[str, list[bool | int | float | str]] = Field({})
    """Settings with several values. Each method runs with each combination."""
    seeds: int = Field(10, ge=1, le=10_000)
    """Independent runs of each method."""
    cross_games: Pairs = 2_000
    """Games between two methods' models, for each seed."""
    about: str = ""
    """Text for the top of the report."""
    published: list[Published] = Field([])
    """Figures from elsewhere, to show beside ours."""

    @property
    def tables(self) -> list[dict[str, Any]]:
        return [method_settings(m) if isinstance(m, str) else dict(m) for m in self.methods]

    def refuse_overridden(self, keys: Iterable[str]) -> None:
        """Stop at a setting for all methods that some method's own would hide."""
        own = {key for table in (*self.tables, self.sweep) for key in table}
        for key in own.union(BUDGETS if own & set(BUDGETS) else ()) & set(keys) - {"method"}:
            raise InputError(
                f"The methods set their own `{key}` or budget. Change it in the recipe."
            )


@dataclass(frozen=True)
class Design:
    plan: Plan
    shared: dict[str, Any]
    setups: dict[str, Setup]  # by the name in the report

    def recorded(self) -> dict[str, Any]:
        game = next(iter(self.setups.values())).game
        plan = self.plan.model_dump(exclude_defaults=True) | {"seeds": self.plan.seeds}
        plan["methods"] = [with_absolute_players(game, each) for each in self.plan.tables]
        if self.plan.sweep:
            plan["sweep"] = with_absolute_players(game, self.plan.sweep)
        return with_absolute_players(game, self.shared) | plan


def is_table(problem: object) -> bool:
    """Whether a problem is a table, a file of one, or a folder of them."""
    if not isinstance(problem, str | os.PathLike):
        return hasattr(problem, "columns")
    path = Path(problem)
    if path.suffix.lower() == ".py" or str(problem).lower() in installed("problem"):
        return False
    return path.suffix.lower() in TABLE_SUFFIXES or os.path.exists(path)  # noqa: PTH110


def is_comparison(settings: Mapping[str, Any]) -> bool:
    return any(key in settings for key in ("methods", "seeds", "sweep"))


def variants(
    given: Mapping[str, Any], kind: type[Options]
) -> tuple[Plan, dict[str, Any], dict[str, dict[str, Any]]]:
    """The plan, the settings that all share, and each method's own, by its name in the report."""
    given, known = plain_settings(given), {**kind.model_fields, **Plan.model_fields}
    for key in given.keys() - known.keys():
        raise unknown("setting", key, known)
    if isinstance(given.get("methods"), str):
        given["methods"] = [name for name in given["methods"].split(",") if name.strip()]
    if "method" in given:
        if "methods" in given:
            raise InputError("Give `method` or `methods`, but not both.")
        given["methods"] = [given.pop("method")]
    plan = Plan.checked({key: value for key, value in given.items() if key in Plan.model_fields})
    shared = {key: value for key, value in given.items() if key not in Plan.model_fields}
    count = len(plan.methods) * math.prod(map(len, plan.sweep.values()))
    if not 1 <= count <= MAX_METHODS:
        raise InputError(
            f"That makes {'too many' if count else 'no'} methods. Give from 1 to {MAX_METHODS}."
        )

    named: dict[str, dict[str, Any]] = {}
    for entry, *values in itertools.product(plan.tables, *plan.sweep.values()):
        own = dict(entry)
        swept = dict(zip(plan.sweep, values, strict=True))
        for key in (own | swept).keys() & _COMMON:
            raise InputError(f"`{key}` must be the same for all methods. Set it once, for all.")
        stem = str(own.pop("name", own.get("method")))
        stem += "".join(f":{key}={value}" for key, value in swept.items())
        name = next(n for i in itertools.count(1) if (n := stem + f"#{i}" * (i > 1)) not in named)
        named[name] = merged(shared, own | swept)
    return plan, shared, named


def design_comparison(given: Mapping[str, Any]) -> Design:
    plan, shared, named = variants(_MEASURING | plain_settings(given), Settings)
    setups = {name: prepare(each) for name, each in named.items()}
    for each in plan.published:
        if each.method not in setups:
            raise unknown("method under `published`", each.method, setups)
        if each.games and len(each.games) != len(each.equity):
            raise InputError(f"{each.source} needs as many `games` as `equity` figures.")
    return Design(plan, shared, setups)
