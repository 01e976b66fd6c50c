"""The primitives of feature trees.

Each is written once, with Python's operators. The same function then runs on plain values under
`gp.compile`, on numpy arrays, and on the wires that build a circuit.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from deap import gp


@dataclass(frozen=True)
class Operator:
    name: str
    function: Callable[..., Any]
    takes: tuple[type, ...] = (bool, bool)
    gives: type = bool

    @cached_property
    def node(self) -> gp.Primitive:
        return gp.Primitive(self.name, list(self.takes), self.gives)


def negated(value: Any) -> Any:
    return not value if isinstance(value, int) else ~value


NEGATIONS = {"NAND": "AND", "NOR": "OR", "XNOR": "XOR"}
OPERATORS = {
    operator.name: operator
    for operator in (
        Operator("AND", lambda a, b: a & b),
        Operator("OR", lambda a, b: a | b),
        Operator("XOR", lambda a, b: a ^ b),
        Operator("NAND", lambda a, b: negated(a & b)),
        Operator("NOR", lambda a, b: negated(a | b)),
        Operator("XNOR", lambda a, b: negated(a ^ b)),
        Operator("NOT", negated, (bool,)),
    )
}
