"""`model.json`, as docs/formats.md describes it. Reading one never runs anything in it."""

import hashlib
import json
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from gpfeatures.compiling import Floats
from gpfeatures.errors import InputError
from gpfeatures.features.custom import defined
from gpfeatures.features.operators import BOOLEAN, OPERATORS, Operator
from gpfeatures.features.parsing import Known, parse_tree, tree_text
from gpfeatures.features.trees import MAX_STORED_NODES, Feature
from gpfeatures.files import PathLike, read_text, write_whole
from gpfeatures.model.model import MAX_FEATURES, TABLE, Model, Structure
from gpfeatures.model.schema import StoredDocument, StoredOperator, StoredTable
from gpfeatures.problem.game import Game
from gpfeatures.problem.vocabulary import Vocabulary

FORMAT, VERSION = "gpfeatures-model", 1
MAX_BYTES = 32 << 20
_MOST = {"lists": ("[{", 200_000), "keys": (":", 400_000), "values": (",", 4_000_000)}


def save_model(model: Model, path: PathLike) -> None:
    write_whole(Path(path), model_text(model))


def load_model(path: PathLike) -> Model:
    """Read a model file, or the one in a run folder."""
    return parse_model(*read_model(path))


def read_model(path: PathLike) -> tuple[str, str]:
    """The file's text and its name."""
    file = Path(path) / "model.json" if Path(path).is_dir() else Path(path)
    if file != Path(path) and file.with_name("checkpoint.npz").exists() and not file.exists():
        raise InputError(f"That run has not finished. Go on with: gpfeatures resume {file.parent}")
    return read_text(file, "model", MAX_BYTES), str(file)


def fit_to_game(model: Model, game: Game) -> Model:
    """The model, ready for this game's loops. A file does not say how observables are packed."""
    stored, wanted = model.structure.vocabulary, game.vocabulary
    if model.problem != game.name:
        raise InputError(
            f"That model plays {model.problem}, not {game.name}. Name its own problem instead."
        )
    numbers = wanted.numbers[: len(stored.numbers)]  # a problem may have gained some since
    same_words = (stored.booleans, stored.numbers) == (wanted.booleans, numbers)
    if not same_words or stored.phases != wanted.phases or model.options != game.options:
        raise InputError(
            f"That model was made for {game.name} with other observables, phases or options "
            f"({dict(model.options) or 'no options'}). Use the problem as it was then."
        )
    if (stored.bits, stored.numbers) == (wanted.bits, wanted.numbers):
        return model
    place = [model.structure.first_feature] * (len(wanted.names) - len(stored.names))
    return replace(
        model,
        structure=_in_words(model.structure, wanted),
        weights=np.insert(model.weights, place, 0, axis=1),
        activity=np.insert(model.activity, place, 1, axis=1),
    )


@lru_cache(maxsize=4)
def _in_words(structure: Structure, wanted: Vocabulary) -> Structure:
    gained = range(len(structure.vocabulary.names), len(wanted.names))
    images = tuple((*image, *gained) for image in structure.vocabulary.images)
    return replace(structure, vocabulary=replace(wanted, images=images))


def shortest(values: Floats) -> list[Any]:
    """32-bit floats with no more digits than identify them."""
    # Not astype(str): numpy's casts of text swallow a Ctrl-C that comes during them.
    flat = [float(str(each)) for each in values.astype(np.float32).flat]
    numbers: list[Any] = np.reshape(flat, values.shape).tolist()
    return numbers


def _checksum(document: dict[str, Any]) -> str:
    # Read back with every number as a float, so that a tool that writes 1.0 as 1 is no edit.
    content = json.loads(json.dumps(document | {"checksum": ""}), parse_int=float)
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:32]


def _operator_entry(operator: Operator) -> str | dict[str, Any]:
    if not operator.body:
        return operator.name
    takes = [kind.__name__ for kind in operator.takes]
    return {"name": operator.name, "takes": takes, "tree": tree_text(operator.body)}


def model_text(model: Model) -> str:
    structure, vocabulary = model.structure, model.structure.vocabulary
    nodes = sum(len(feature.tree) for feature in model.features)
    if len(model.features) > MAX_FEATURES or nodes > MAX_STORED_NODES:
        raise InputError(
            f"A model may have {MAX_FEATURES:,} features with {MAX_STORED_NODES:,} nodes in all, "
            f"and this has {len(model.features):,} with {nodes:,}. Use fewer or smaller ones."
        )
    weights, activity = shortest(model.weights + 0), shortest(model.activity)
    phases = range(len(vocabulary.phases))
    document: dict[str, Any] = {
        "format": FORMAT,
        "version": VERSION,
        "problem": model.problem,
        "options": dict(model.options),
        "link": model.link,
        "scale": float(model.scale),
        "influences": model.influences,
        "notes": dict(model.notes),
        "booleans": vocabulary.booleans,
        "numbers": vocabulary.numbers,
        "symmetries": vocabulary.images,
        "inputs": structure.inputs,
        "phases": [
            {
                "name": vocabulary.phases[phase],
                "bias": weights[phase][0],
                "weights": [weights[phase][1 + i] for i in structure.inputs],
                "activity": [activity[phase][1 + i] for i in structure.inputs],
            }
            for phase in phases
        ],
        "features": [
            {
                "name": feature.name,
                "tree": tree_text(feature.tree),
                "phase": feature.phase,
                "weights": [weights[p][column] for p in phases if feature.phase in (p, None)],
                "activity": [activity[p][column] for p in phases if feature.phase in (p, None)],
            }
            for column, feature in enumerate(model.features, structure.first_feature)
        ],
    }
    if others := [each for each in structure.all_operators if each not in BOOLEAN]:
        document["operators"] = list(map(_operator_entry, others))
    document["checksum"] = _checksum(document)

    def line(key: str, value: Any) -> str:
        if key in ("phases", "features") and value:  # one to a line, to read and to diff
            return f' "{key}": [\n  ' + ",\n  ".join(map(json.dumps, value)) + "\n ]"
        return f' "{key}": {json.dumps(value)}'

    return "{\n" + ",\n".join(line(*item) for item in document.items()) + "\n}\n"


def parse_model(text: str, source: str) -> Model:
    remedy = "Restore the file, or evolve the model again."
    no_model = InputError(
        f"{source} is not a gpfeatures model. Give a run folder or its model.json."
    )
    if text.strip()[:1] not in ("{", ""):
        raise no_model
    for kind, (signs, most) in _MOST.items():  # counted in the text, as reading them is slow
        if sum(map(text.count, signs)) > most:
            raise InputError(f"{source} is past the limit of {most:,} {kind}. {remedy}")
    try:
        raw = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source} is cut short or is not JSON ({error}). {remedy}") from None
    if not isinstance(raw, dict) or raw.get("format") != FORMAT:
        raise no_model
    if isinstance(raw.get("version"), int) and raw["version"] > VERSION:
        raise InputError(
            f"{source} has format version {raw.get('version')!r}, and this gpfeatures reads "
            f"version {VERSION}. Upgrade gpfeatures."
        )
    try:
        model = _model(StoredDocument.model_validate(raw))
        _require(raw["checksum"] == _checksum(raw), "its checksum shows that it was edited")
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise InputError(f"{source} is damaged: {where}: {first['msg']}. {remedy}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source} is damaged: {error}. {remedy}") from None
    return model


def _require(holds: bool, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def _model(stored: StoredDocument) -> Model:
    vocabulary = Vocabulary(
        booleans=tuple(stored.booleans),
        bits=tuple(range(len(stored.booleans))),
        numbers=tuple(stored.numbers),
        phases=tuple(phase.name for phase in stored.phases),
        images=tuple(map(tuple, stored.symmetries)),
    )
    observables = range(len(vocabulary.names))
    _require(set(stored.inputs) <= set(observables), "an input is not an observable")
    for image in vocabulary.images:
        permutes = sorted(image[: len(stored.booleans)]) == list(vocabulary.bits)
        _require(permutes and sorted(image) == list(observables), "a symmetry is no permutation")
    operators = (*BOOLEAN, *map(_operator, stored.operators))
    features = _features(stored, OPERATORS | {operator.name: operator for operator in operators})
    structure = Structure(vocabulary, tuple(sorted(stored.inputs)), features, operators)
    shape = (len(stored.phases), structure.first_feature + len(stored.features))
    weights, activity = np.zeros(shape, np.float32), np.ones(shape, np.float32)
    columns = [1 + i for i in stored.inputs]
    for row, phase in enumerate(stored.phases):
        fits = len(phase.weights) == len(phase.activity) == len(columns)
        _require(fits, f"phase {phase.name!r} needs a weight for each of {len(columns)} inputs")
        weights[row, 0], weights[row, columns] = phase.bias, phase.weights
        activity[row, columns] = phase.activity
    for column, feature in enumerate(stored.features, structure.first_feature):
        rows = [row for row in range(shape[0]) if feature.phase in (row, None)]
        fits = len(feature.weights) == len(feature.activity) == len(rows) > 0
        _require(fits, f"{feature.name} has a wrong phase or number of weights")
        weights[rows, column], activity[rows, column] = feature.weights, feature.activity
    if stored.problem == TABLE:
        _require(
            StoredTable.model_validate(stored.options).fits(vocabulary),
            "its columns do not give its observables",
        )
    return Model(
        stored.problem,
        stored.options,
        structure,
        weights,
        activity,
        stored.link,
        stored.scale,
        tuple(stored.influences),
        stored.notes,
    )


def _operator(stored: str | StoredOperator) -> Operator:
    if isinstance(stored, str):
        _require(
            stored in OPERATORS, f"it needs the operator {stored[:40]}, and does not define it"
        )
        return OPERATORS[stored]
    _require(stored.name not in OPERATORS, f"it defines the built-in {stored.name} anew")
    takes = [bool if kind == "bool" else float for kind in stored.takes]
    known = {f"x{i}": Known(kind) for i, kind in enumerate(takes)}
    return defined(stored.name, takes, parse_tree(stored.name, stored.tree, known, OPERATORS))


def _features(stored: StoredDocument, operators: dict[str, Operator]) -> tuple[Feature, ...]:
    nodes = sum(len(each.tree.split()) for each in stored.features)  # before the slow reading
    _require(nodes <= MAX_STORED_NODES, f"it is past the limit of {MAX_STORED_NODES:,} nodes")
    kinds = [bool] * len(stored.booleans) + [float] * len(stored.numbers)
    known = {f"x{i}": Known(kind) for i, kind in enumerate(kinds)}
    return tuple(
        Feature(each.name, parse_tree(each.name, each.tree, known, operators), each.phase)
        for each in stored.features
    )
