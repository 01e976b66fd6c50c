"""Plug-ins of any kind: a `.py` file or an entry point."""

import linecache
import re
import sys
import traceback
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from importlib.util import decode_source
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from gpfeatures.errors import InputError, unknown


@dataclass(frozen=True)
class Plugin:
    """Where a plug-in comes from. A file's text travels with it, so workers run this version."""

    group: str
    name: str  # of an entry point, or a file's absolute path
    source: bytes | None = None

    def load(self) -> Any:
        return _load(self)


@cache
def installed(group: str) -> dict[str, Any]:
    return {point.name: point for point in entry_points(group=f"gpfeatures.{group}s")}


def find_plugin(group: str, name: str, built_in: tuple[str, ...] = ()) -> Plugin:
    if name.lower().endswith(".py"):
        path = Path(name).expanduser().resolve()
        if not path.is_file():
            raise InputError(f"There is no file {name!r}. Check the path of the {group}.")
        return Plugin(group, str(path), path.read_bytes())
    for spelling in (name, name.lower()):
        if spelling in installed(group):
            return Plugin(group, spelling)
    raise unknown(group, name, [*built_in, *installed(group)], ", or give a .py file")


def blame(error: BaseException, path: str) -> str:
    """An exception in a user's file, with the line that raised it."""
    lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == path]
    where = f", line {lines[-1]}" if lines else ""
    return f"{Path(path).name}{where}: {type(error).__name__}: {error}"


@cache
def _load(plugin: Plugin) -> Any:
    if plugin.source is None:
        return installed(plugin.group)[plugin.name].load()
    module = ModuleType("gpfeatures_plugin_" + re.sub(r"\W", "_", Path(plugin.name).stem))
    module.__file__ = plugin.name
    folder = str(Path(plugin.name).parent)
    sys.modules[module.__name__] = module
    cloudpickle.register_pickle_by_value(module)  # workers cannot import it
    sys.path.append(folder)  # so that it may import its neighbours
    try:
        lines = decode_source(plugin.source).splitlines(keepends=True)
        linecache.cache[plugin.name] = (len(plugin.source), None, lines, plugin.name)
        # Not `import`: its bytecode cache misses an edit of the same length within a second.
        exec(compile(plugin.source, plugin.name, "exec"), vars(module))
    except Exception as error:
        raise InputError(f"Cannot load {blame(error, plugin.name)}") from error
    finally:
        sys.path.remove(folder)
    return module
