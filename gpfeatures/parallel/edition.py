"""Describe this installation, so that a host that would compute something else is refused."""

import hashlib
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path


@cache
def edition() -> str:
    """Equal for a wheel and a checkout of one source. Pickled code needs the same Python."""
    from importlib.metadata import version

    digest = hashlib.sha256()
    for package in ("gpfeatures", "gpfeatures.problems"):
        spec = find_spec(package)
        for root in map(Path, (spec and spec.submodule_search_locations) or ()):
            for source in sorted(root.rglob("*.py")):
                name = source.relative_to(root)
                # A wheel has these two inside the package; a checkout has them beside it.
                if name.parts[0] not in ("problems", "runs") and source.is_file():
                    digest.update(f"{name}\0".encode() + source.read_bytes())
    return (
        f"gpfeatures {version('gpfeatures')} (source {digest.hexdigest()[:12]}) "
        f"on Python {sys.version_info.major}.{sys.version_info.minor}"
    )
