"""The promises of the contract that can be checked without playing."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from gpfeatures.errors import ProblemError
from gpfeatures.problem.contract import Problem

LIMITS = {"max_moves": 100_000, "max_plies": 100_000, "max_points": 1_000}
MAX_OBSERVABLES = 20_000


def check_declarations(problem: Problem) -> None:
    for fault in _faults(problem):
        raise ProblemError(f"{problem.name}: {fault}.")


def _faults(problem: Problem) -> Iterator[str]:
    start = problem.start
    if not isinstance(start, np.ndarray) or start.ndim != 1 or start.dtype.kind not in "iu":
        yield "`start` must be a one-dimensional numpy array of integers"
    for field, limit in LIMITS.items():
        value = getattr(problem, field)
        if not isinstance(value, int) or not 1 <= value <= limit:
            yield f"`{field}` is {value!r}; give a whole number from 1 to {limit:,}"
    names = Counter([*filter(None, problem.observables), *problem.numbers])
    if not names or len(problem.observables) + len(problem.numbers) > MAX_OBSERVABLES:
        yield f"name from 1 to {MAX_OBSERVABLES:,} observables"
    for name, count in names.items():
        if count > 1 or not isinstance(name, str):
            yield f"the observable {name!r} needs a text name of its own"
    if bool(problem.numbers) != bool(problem.measure):
        yield "`numbers` and `measure` go together; give both or neither"
    if not problem.phases or (len(problem.phases) > 1 and not problem.phase):
        yield "several `phases` need a `phase` function, and one phase is the least"
    if any(not isinstance(ways, int) or not 0 < ways <= 10_000 for ways in problem.rolls.values()):
        yield "`rolls` must give each roll its number of ways to occur, from 1 to 10,000"
    if not set(problem.first_rolls or ()) <= set(problem.rolls):
        yield "`first_rolls` names a roll that is not in `rolls`"
    for label, chosen in problem.inputs.items():
        for name in set(chosen) - set(names):
            yield f"the inputs {label!r} name {name!r}, which is not an observable"
    if problem.yardstick and problem.yardstick[0] not in {"random", *problem.baselines}:
        yield f"the yardstick {problem.yardstick[0]!r} is not among `baselines`"
