# numba's own stubs read a bare `@njit` as a call that still awaits its function.
from collections.abc import Callable
from typing import Any, TypeVar

_Function = TypeVar("_Function", bound=Callable[..., Any])

def njit(function: _Function, **options: Any) -> _Function: ...
def __getattr__(name: str) -> Any: ...
