"""A digest of all that numba freezes into a problem's machine code."""

import hashlib
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType

import numpy as np

_LIBRARIES = {"numpy", "numba", "llvmlite", "math", "builtins"}


def fingerprint(*roots: object) -> str:
    """Digest functions with the helpers and constants that they reach, in any file."""
    digest = hashlib.sha256()
    for part in _parts(roots, set()):
        digest.update(f"{len(part)}:".encode() + part)
    return digest.hexdigest()[:16]


def _parts(thing: object, seen: set[int]) -> Iterator[bytes]:
    if hasattr(thing, "py_func"):
        yield repr(getattr(thing, "locals", None)).encode()
    thing = getattr(thing, "py_func", None) or getattr(thing, "_defn", thing)
    if isinstance(thing, FunctionType):
        if id(thing) not in seen and thing.__module__.partition(".")[0] not in _LIBRARIES:
            seen.add(id(thing))
            yield from _parts((thing.__code__, thing.__defaults__, _reached(thing)), seen)
        yield f"{thing.__module__}.{thing.__name__}".encode()  # cached code imports it by name
    elif isinstance(thing, CodeType):
        yield thing.co_code
        yield from _parts((thing.co_consts, thing.co_names), seen)
    elif isinstance(thing, np.ndarray):
        yield f"{thing.dtype}{thing.shape}".encode() + thing.tobytes()
    elif isinstance(thing, tuple | list):
        yield f"{len(thing)}{getattr(thing, '_fields', '')}".encode()
        for item in thing:
            yield from _parts(item, seen)
    elif isinstance(thing, ModuleType):
        yield thing.__name__.encode()
    elif isinstance(thing, type):  # a named tuple's fields or an enum's values are frozen too
        yield repr((thing, getattr(thing, "_fields", 0), getattr(thing, "__members__", 0))).encode()
    else:
        yield repr(thing).encode()


def _reached(function: FunctionType) -> list[object]:
    """The globals, closed-over values and module attributes that a function names."""
    names = _names(function.__code__)
    reached = [function.__globals__[name] for name in names if name in function.__globals__]
    reached += [cell.cell_contents for cell in function.__closure__ or ()]
    opened = set(_LIBRARIES)
    for module in reached:
        if isinstance(module, ModuleType) and module.__name__ not in opened:
            opened.add(module.__name__)
            reached += [vars(module)[name] for name in names if name in vars(module)]
    return reached


def _names(code: CodeType) -> list[str]:
    inner = (_names(const) for const in code.co_consts if isinstance(const, CodeType))
    return [*code.co_names, *(name for names in inner for name in names)]
