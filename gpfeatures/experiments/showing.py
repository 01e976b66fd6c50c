"""`show`: a model's features in the problem's own words."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gpfeatures.files import PathLike
from gpfeatures.model.model import Model
from gpfeatures.model.storage import load_model


@dataclass(frozen=True)
class ShownFeature:
    name: str
    formula: str
    phase: str
    weight: float  # positive is good for the side to move
    frequency: float  # the share of its phase's training positions in which it held
    effect: float  # the standard deviation of its part in the score


@dataclass(frozen=True)
class Shown:
    problem: str
    link: str
    influences: list[str]
    notes: dict[str, Any]
    features: list[ShownFeature]


def show(model: PathLike | Model) -> Shown:
    """Every evolved feature as a formula in observables, the greatest effect first."""
    loaded = model if isinstance(model, Model) else load_model(model)
    structure = loaded.structure
    weights = loaded.weights[:, structure.first_feature :]
    held = np.clip(loaded.activity[:, structure.first_feature :], 0, 1)
    effects = np.abs(weights) * np.sqrt(held * (1 - held))
    features = []
    for i, (feature, formula) in enumerate(zip(loaded.features, loaded.formulas, strict=True)):
        row = int(effects[:, i].argmax()) if feature.phase is None else feature.phase
        figures = (float(f"{table[row, i]:.6g}") for table in (weights, held, effects))
        features.append(
            ShownFeature(feature.name, formula, structure.vocabulary.phases[row], *figures)
        )
    features.sort(key=lambda feature: -feature.effect)
    return Shown(loaded.problem, loaded.link, list(loaded.influences), dict(loaded.notes), features)
