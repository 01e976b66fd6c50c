"""Evolve readable features for a linear model. `gpfeatures.api` lists the public names."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gpfeatures.api import *  # noqa: F403
else:
    # Loading numba takes half a second, which `--help` and the pool's helpers should not pay.

    def __getattr__(name: str) -> Any:
        if not name.startswith("_") or name == "__all__":
            api = import_module("gpfeatures.api")
            if name in ("__all__", *api.__all__):
                return getattr(api, name)
        raise AttributeError(f"module 'gpfeatures' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return list(import_module("gpfeatures.api").__all__)
