"""Run folders: made once, written by one process at a time, and always fit to resume."""

import itertools
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from deap import tools
from filelock import FileLock, Timeout
from pydantic import BaseModel, ConfigDict

from gpfeatures.errors import InputError
from gpfeatures.experiments.evolution import State, completed_work
from gpfeatures.experiments.recipes import recipe_text
from gpfeatures.experiments.settings import SIZES, Settings, Setup, recorded
from gpfeatures.files import PathLike, read_text, replacing, write_whole
from gpfeatures.model.model import Model
from gpfeatures.model.storage import fit_to_game, model_text, parse_model, save_model
from gpfeatures.strategies.ia import listing

_CHECKPOINT_VERSION = 1
_LEFT_BY_A_KILL = (".lock", ".settings.toml.partial")  # before a run had begun
_MAX_BYTES = 1 << 30


class _Checkpoint(BaseModel):
    model_config = ConfigDict(extra="forbid")
    version: int
    origin: dict[str, Any]
    model: str
    memory: dict[str, str]
    steps: int
    games: int
    seconds: float
    cpu_seconds: float
    marks: tuple[int, ...]
    stops: tuple[int, ...]
    leg_seconds: float
    rate: float
    log: tuple[dict[str, Any], ...]


def refuse_used(out: PathLike | None) -> None:
    if out is None or not (path := Path(out)).exists():
        return
    if not path.is_dir() or any(each.name not in _LEFT_BY_A_KILL for each in path.iterdir()):
        resume = f", or go on with it: gpfeatures resume {path}" * any(
            path.glob("**/checkpoint.npz") if (path / "settings.toml").exists() else ()
        )
        raise InputError(
            f"{path} already exists, and is never overwritten. Choose another --out{resume}"
        )


@contextmanager
def locked(folder: Path) -> Iterator[Path]:
    try:
        lock = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another process is writing {folder}. Wait for it, or stop it.") from None
    with lock:
        yield folder


@contextmanager
def new_folder(out: PathLike | None, name: str) -> Iterator[Path]:
    """Make and lock `out`, or else the first free `results/NAME-N`."""
    try:
        if out is None:
            folder = _first_free("".join(c if c.isalnum() else "-" for c in name))
        else:
            (folder := Path(out)).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot make {error.filename}: {error.strerror}. Choose another --out."
        ) from None
    with locked(folder):
        refuse_used(folder)
        yield folder


def _first_free(name: str) -> Path:
    Path("results").mkdir(exist_ok=True)
    for number in itertools.count(1):
        try:
            (folder := Path("results", f"{name}-{number}")).mkdir()
        except FileExistsError:
            continue
        break
    return folder


def save_settings(folder: Path, settings: Mapping[str, Any]) -> None:
    write_whole(folder / "settings.toml", recipe_text(settings))


def save_log(folder: Path, log: Iterable[Mapping[str, Any]]) -> None:
    write_whole(folder / "log.jsonl", "".join(json.dumps(record) + "\n" for record in log))


def save_state(folder: Path, state: State) -> None:
    """Write the checkpoint, and the logs that follow from it."""
    models = {name: each for name, each in state.memory.items() if isinstance(each, Model)}
    stored = {field.name: getattr(state, field.name) for field in fields(state)} | {
        "version": _CHECKPOINT_VERSION,
        "model": model_text(state.model),
        "memory": {name: model_text(model) for name, model in models.items()},
    }
    arrays: dict[str, Any] = {"state": np.frombuffer(json.dumps(stored).encode(), np.uint8)}
    arrays |= {f"memory:{name}": each for name, each in state.memory.items() if name not in models}
    arrays |= {f"hidden:{name}": m.hidden for name, m in models.items() if m.hidden is not None}
    folder.mkdir(parents=True, exist_ok=True)
    with replacing(folder / "checkpoint.npz") as file:
        np.savez(file, allow_pickle=False, **arrays)
    save_log(folder, state.log)
    if generations := [record for record in state.log if "equities" in record]:
        paragraphs = ["\n".join(listing(record)) for record in generations]
        accepted = sum(record["accepted"] for record in generations)
        paragraphs.append(f"Acceptance rate: {accepted} of {len(generations)} generations\n")
        write_whole(folder / "log.txt", "\n\n".join(paragraphs))


def save_result(folder: Path, settings: Settings, state: State) -> None:
    save_state(folder, state)
    save_model(state.model, folder / "model.json")
    save_settings(folder, recorded(completed_work(settings, state)))


def load_state(folder: Path, setup: Setup) -> State | None:
    """The last checkpoint, if the run got as far as one."""
    if not (path := folder / "checkpoint.npz").exists():
        if (folder / "model.json").exists():
            raise InputError(
                f"{folder} has a model but no checkpoint, and the model would be lost. "
                f"Start a new run from it, with --start {folder}"
            )
        return None
    try:
        with np.load(path, allow_pickle=False) as file:
            arrays = dict(file)
        stored = dict(_Checkpoint.model_validate_json(arrays["state"].tobytes()))
    except (ValueError, KeyError, EOFError, BadZipFile):
        raise InputError(
            f"{path} is damaged. Repeat the run with: gpfeatures run {folder}"
        ) from None
    if stored.pop("version") != _CHECKPOINT_VERSION:
        raise InputError(f"{path} is from a later gpfeatures. Upgrade to resume it.")

    now = setup.origin()
    now["budget"] = now["budget"][: len(stored["origin"].get("budget", ()))]  # it may have grown
    for key, then in stored["origin"].items():
        if now.get(key) != then and (key not in SIZES or key in setup.settings.model_fields_set):
            raise InputError(
                f"The {key} of {folder} is not what it was. Restore it, or start a new run."
            )

    def model(text: str, name: str = "") -> Model:
        loaded = fit_to_game(parse_model(text, str(path)), setup.game)
        return replace(loaded, hidden=arrays.get(f"hidden:{name}"))

    stored["model"] = model(stored["model"])
    stored["memory"] = {name: model(text, name) for name, text in stored["memory"].items()} | {
        key.removeprefix("memory:"): each
        for key, each in arrays.items()
        if key.startswith("memory:")
    }
    return State(**stored)


def load_logbook(folder: PathLike) -> tools.Logbook:
    """A run's `log.jsonl` as a DEAP Logbook, with each match's figures as plain columns."""
    logbook, path = tools.Logbook(), Path(folder) / "log.jsonl"
    logbook.header = ["kind", "games", "features", "equity", "low", "high"]
    for line in read_text(path, "log", _MAX_BYTES).splitlines():
        record = json.loads(line)
        match = record.get("match", {})
        flat = {key: value for key, value in record.items() if not isinstance(value, dict)}
        logbook.record(**flat, **{key: match[key] for key in logbook.header[3:] if match})
    return logbook
