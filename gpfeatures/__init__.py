"""Evolve readable features for a linear model. The two `api` modules list the public names."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gpfeatures.api import *  # noqa: F403
    from gpfeatures.table_api import *  # noqa: F403
else:
    # numba takes half a second to load, which `--help` and the pool's helpers should not pay.
    # pandas and scikit-learn take another, which games should not.
    _FOR_TABLES = ["FeatureClassifier", "FeatureRegressor", "FeatureTransformer", "fit", "predict"]

    def __getattr__(name: str) -> Any:
        if name == "__all__":
            return __dir__()
        if not name.startswith("_"):
            api = import_module("gpfeatures.table_api" if name in _FOR_TABLES else "gpfeatures.api")
            if name in api.__all__:
                return getattr(api, name)
        raise AttributeError(f"module 'gpfeatures' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*import_module("gpfeatures.api").__all__, *_FOR_TABLES]
