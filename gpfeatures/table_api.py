"""The public names for tables."""

from gpfeatures.experiments.tables.commands import fit, predict
from gpfeatures.experiments.tables.estimators import (
    FeatureClassifier,
    FeatureRegressor,
    FeatureTransformer,
)

__all__ = ["FeatureClassifier", "FeatureRegressor", "FeatureTransformer", "fit", "predict"]
