"""`show`: a model's features in the problem's own words."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gpfeatures.files import PathLike
from gpfeatures.model.model import Model
from gpfeatures.model.storage import shortest
from gpfeatures.tasks.players import find_model


@dataclass(frozen=True)
class ShownFeature:
    name: str
    formula: str
    phase: str
    weight: float  # positive is good for the side to move
    frequency: float | None  # how often it held in its phase's training positions, if Boolean
    effect: float  # its typical part in the gap between the two best moves, or else in the score


@dataclass(frozen=True)
class Shown:
    problem: str
    link: str
    influences: list[str]
    notes: dict[str, Any]
    features: list[ShownFeature]


def show(model: PathLike | Model) -> Shown:
    """Every evolved feature as a formula in observables, the greatest effect first."""
    loaded = find_model(model)
    structure = loaded.structure
    weights = loaded.weights[:, structure.first_feature :]
    squares, notes = loaded.activity[:, structure.first_feature :], dict(loaded.notes)
    boolean = np.array([feature.tree[0].ret is bool for feature in loaded.features], bool)
    spreads = np.abs(weights) * np.sqrt(squares * (1 - squares * boolean).clip(0))
    on_play = notes.pop("effects", None)
    if not (
        isinstance(on_play, dict)
        and all(isinstance(on_play.get(f.name), int | float) for f in loaded.features)
    ):
        on_play = {}
    rows = [
        spreads[:, i].argmax() if f.phase is None else f.phase
        for i, f in enumerate(loaded.features)
    ]
    cells = np.array(rows, int), np.arange(len(rows))
    figures = zip(*(shortest(table[cells]) for table in (weights, squares, spreads)), strict=True)
    features = [
        ShownFeature(
            feature.name,
            formula,
            structure.vocabulary.phases[row],
            weight * loaded.unit,
            min(square, 1.0) if is_boolean else None,
            on_play.get(feature.name, spread * loaded.unit),
        )
        for feature, formula, row, is_boolean, (weight, square, spread) in zip(
            loaded.features, loaded.formulas, rows, boolean, figures, strict=True
        )
    ]
    features.sort(key=lambda feature: -feature.effect)
    return Shown(loaded.problem, loaded.link, list(loaded.influences), notes, features)
