"""How our loops are compiled and cached."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit, types
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])
Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

# Loops work in buffers that Python hands them, so they need no reference counting (`_nrt`).
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def inlined(function: Function) -> Function:
    """Compile a small step of a loop into its callers."""
    return part(function, forceinline=True, **_OPTIONS)


def kernel(function: Function) -> Function:
    """Compile a function that only other compiled functions call."""
    return part(function, forceinline=False, **_OPTIONS)


class _Part(JITCodeLibrary):  # type: ignore[misc]
    """Code that runs only inside an `entry`, which optimises it and makes its machine code.

    Left alone, numba does both at every level of calls, and compiling takes half as long again.
    """

    def _optimize_final_module(self) -> None:
        self._shared_module = self._final_module.clone()
        _set_linkage(self._shared_module, "linkonce_odr")
        _set_linkage(self._final_module, "available_externally")  # which yields no machine code


def _set_linkage(module: Any, linkage: str) -> None:
    for function in module.functions:
        if not function.is_declaration and function.linkage.name in ("external", "linkonce_odr"):
            function.linkage = linkage


class _PartCompiler(Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        self.state.library = _Part(self.state.targetctx.codegen(), "part")
        return super().define_pipelines()


def part(function: Function, **options: Any) -> Function:
    """Compile a function that Python never calls, with numba's `options`."""
    options |= {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    compiled: Any = njit(function, pipeline_class=_PartCompiler, **options)
    typed = compiled.get_call_template
    # Left alone, numba compiles a function anew for each constant that is passed to it.
    compiled.get_call_template = lambda args, kws: typed(tuple(map(types.unliteral, args)), kws)
    return cast(Function, compiled)


class _Cache(FunctionCache):  # type: ignore[misc]
    def save_overload(self, signature: Any, compiled: Any) -> None:
        # A plug-in's recursive call is linked as it is compiled, and would crash when loaded.
        if ".numba.unresolved" not in compiled.library.get_llvm_str():
            super().save_overload(signature, compiled)


def entry(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code on disk.

    numba's cache looks only at the function's own file. Its name therefore also spells out the
    source of every loop and its module, whose name identifies the problem.
    """
    key = hashlib.sha256((_loop_sources() + function.__module__).encode()).hexdigest()[:16]
    function.__qualname__ += f"_{key}"
    compiled: Any = njit(function, nogil=True, forceinline=False, **_OPTIONS)
    with suppress(RuntimeError):  # no writable folder anywhere: compile in each process
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


def is_entry(compiled: Any) -> bool:
    return bool(compiled.targetoptions.get("nogil") and compiled.targetoptions.get("_nrt") is False)


@cache
def _loop_sources() -> str:
    here = Path(__file__)
    files = [here, *sorted(here.parent.glob("*/*.py"))]
    sources = (path.read_bytes() for path in files)
    marks = (b"@entry", b"@kernel", b"@inlined", b"@intrinsic", b"(NamedTuple)", b"njit")
    compiled = (source for source in sources if any(mark in source for mark in marks))
    return hashlib.sha256(b"".join(compiled)).hexdigest()
