"""The scikit-learn estimators."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_feature_names_in, check_is_fitted, validate_data

from gpfeatures.compiling import Array, Floats
from gpfeatures.errors import InputError
from gpfeatures.experiments.tables.describing import is_quantity, observed
from gpfeatures.experiments.tables.predictor import fit_table, plain_labels, predictions
from gpfeatures.experiments.tables.settings import TableSettings
from gpfeatures.features.circuit import batched
from gpfeatures.tasks.rows import Design


class _Evolving(BaseEstimator):  # type: ignore[misc]
    """`features` is the most to evolve, and `settings` holds any others; see docs/tables.md.

    Once fitted, it has `formulas_`, the `model_` that `show` and `export` take, and a `log_`.
    """

    def __init__(
        self,
        method: str = "guided",
        operators: str = "boolean",
        features: int = 100,
        random_state: Any = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.method, self.operators, self.features = method, operators, features
        self.random_state, self.settings = random_state, settings

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.target_tags.required = True
        return tags

    def _table(self, X: Any, reset: bool = False) -> pd.DataFrame:
        if isinstance(X, pd.DataFrame):
            if not X.size:
                raise InputError(
                    f"X has {len(X)} rows and {X.shape[1]} columns. Give some of each."
                )
            table = X
        else:
            cells = np.array(X, object) if isinstance(X, list) else X  # keeps numbers as numbers
            table = pd.DataFrame(
                check_array(cells, dtype=None, ensure_all_finite=False, estimator=self)
            )
        validate_data(self, X if hasattr(X, "shape") else table, reset=reset, skip_check_array=True)
        named = isinstance(X, pd.DataFrame) and not isinstance(X.columns, pd.RangeIndex)
        names = list(map(str, X.columns)) if named else [f"x{i}" for i in range(table.shape[1])]
        if reset:
            self._names, self._named = names, named
        elif named and self._named and names != self._names:
            raise InputError("The columns are not those of fit. Give the same, in the same order.")
        return table.set_axis(self._names, axis=1)

    def _fit(self, X: Any, y: Any, classify: bool | None) -> Self:
        table = self._table(X, reset=True)
        if y is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        name = str(getattr(y, "name", None) or "target")
        y = column_or_1d(y.to_numpy() if isinstance(y, pd.Series) else y, warn=True)
        check_consistent_length(table, y)
        for row in np.flatnonzero(pd.isna(y))[:1]:
            raise InputError(f"The target is missing (NaN) in row {row + 1}. Drop such rows.")
        own = {"method": self.method, "operators": self.operators, "features": self.features}
        seed = self.random_state
        if not isinstance(seed, int):
            seed = int(check_random_state(seed).randint(2**31))
        settings = TableSettings.checked({**own, "seed": seed, **(self.settings or {})})
        if classify is None:
            classify = settings.task == "classification" or (
                settings.task == "auto" and not is_quantity(y)
            )
        if classify:
            if y.dtype.kind == "f":
                check_classification_targets(check_array(y, ensure_2d=False, input_name="y"))
            if len({isinstance(label, str) for label in y.tolist()}) > 1:
                raise InputError("The target mixes text and numbers. Give labels of one kind.")
            self.classes_, targets = np.unique(y, return_inverse=True)
            labels = plain_labels(self.classes_.tolist())
        else:
            try:
                labels, targets = None, y.astype(float)
            except ValueError:
                raise InputError("The target is not numeric. Use FeatureClassifier.") from None
        grown = fit_table(table, targets, labels, settings, name)
        self.model_, self.log_, self.formulas_ = grown.model, grown.log, grown.model.formulas
        return self

    def _predictions(self, X: Any) -> Floats:
        check_is_fitted(self)
        return predictions(self.model_, self._table(X))


class FeatureClassifier(ClassifierMixin, _Evolving):  # type: ignore[misc]
    """Logistic regression on a table's columns and on evolved features of them."""

    def fit(self, X: Any, y: Any) -> Self:
        return self._fit(X, y, classify=True)

    def predict_proba(self, X: Any) -> Floats:
        return self._predictions(X)

    def predict(self, X: Any) -> Array:
        best = self._predictions(X).argmax(axis=1)
        return np.asarray(self.classes_[best])


class FeatureRegressor(RegressorMixin, _Evolving):  # type: ignore[misc]
    """Least squares on a table's columns and on evolved features of them."""

    def fit(self, X: Any, y: Any) -> Self:
        return self._fit(X, y, classify=False)

    def predict(self, X: Any) -> Floats:
        return self._predictions(X)


class FeatureTransformer(TransformerMixin, _Evolving):  # type: ignore[misc]
    """Gives the table's columns as numbers, then the features that were evolved for a target."""

    def fit(self, X: Any, y: Any = None) -> Self:
        return self._fit(X, y, classify=None)

    def transform(self, X: Any) -> Floats:
        check_is_fitted(self)
        table = self._table(X)
        design = Design(self.model_.structure, batched(observed(self.model_, table)), len(table))
        return design.values[1:, : len(table)].T.astype(float)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        _check_feature_names_in(self, input_features)
        structure = self.model_.structure
        inputs = [structure.vocabulary.names[i] for i in structure.inputs]
        return np.array([*inputs, *self.formulas_], object)
