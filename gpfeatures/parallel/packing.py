"""Tasks and their outcomes as bytes, so that no bad pickle can break SCOOP's loops."""

import io
import pickle
import traceback
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from gpfeatures.errors import InputError


class WorkerError(RuntimeError):
    """The pool failed, or a task raised something other than an `InputError`."""


def _dumps(value: object) -> bytes:
    import cloudpickle

    packed: bytes = cloudpickle.dumps(value)
    return packed


def pack_tasks(function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[bytes]:
    """A task is two pickles in a row, so that the function is pickled once for all items."""
    packed_function = _dumps(function)
    return (packed_function + _dumps(item) for item in items)


def run_task(task: bytes) -> bytes:
    """Run a packed task and pack its outcome, whatever that is."""
    try:
        try:
            pickles = io.BytesIO(task)
            function, item = pickle.load(pickles), pickle.load(pickles)
            return _dumps(("returned", function(item)))
        except InputError as error:
            # In parts, because pickle cannot rebuild an exception that has its own __init__.
            return _dumps(("refused", (type(error), error.args, vars(error))))
    except BaseException:
        return _dumps(("crashed", traceback.format_exc().rstrip()))


def unpack_result(outcome: bytes) -> Any:
    """Return what the task returned, or raise for what it raised."""
    kind, content = pickle.loads(outcome)
    if kind == "crashed":
        raise WorkerError(f"A task failed on a worker.\n{content}")
    if kind == "refused":
        error_type, args, attributes = content
        error = error_type.__new__(error_type, *args)
        vars(error).update(attributes)
        raise error
    return content
