"""The primitives of feature trees.

Each is written once, with Python's operators or numpy's. The same function then runs on plain
values under `gp.compile` and on arrays.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from deap import gp

EXP_BOUND = 16.0  # on the exponent, either way


@dataclass(frozen=True)
class Operator:
    name: str
    function: Callable[..., Any]
    takes: tuple[type, ...] = (bool, bool)
    gives: type = bool
    body: Any = None  # a user's operator, as a tree of built-in ones over x0, x1, ...

    @cached_property
    def node(self) -> gp.Primitive:
        node = (_UsersNode if self.body else gp.Primitive)(self.name, list(self.takes), self.gives)
        if self.body:
            node.operator = self
        return node

    def __reduce__(self) -> tuple[Any, ...]:
        if self.body:
            return Operator, (self.name, self.function, self.takes, self.gives, self.body)
        return _built_in, (self.name,)


class _UsersNode(gp.Primitive):  # type: ignore[misc]
    """It carries its meaning, so a tree needs no registry in whichever process it comes to."""

    operator: Operator


def _built_in(name: str) -> Operator:
    return OPERATORS[name]


def operator_of(node: gp.Primitive) -> Operator:
    return node.operator if isinstance(node, _UsersNode) else OPERATORS[node.name]


def negated(value: Any) -> Any:
    return not value if isinstance(value, int) else ~value


def _exp(value: Any) -> Any:
    return np.exp(np.clip(value, -EXP_BOUND, EXP_BOUND))


NEGATIONS = {"NAND": "AND", "NOR": "OR", "XNOR": "XOR"}
BOOLEAN = (
    Operator("AND", lambda a, b: a & b),
    Operator("OR", lambda a, b: a | b),
    Operator("XOR", lambda a, b: a ^ b),
    Operator("NAND", lambda a, b: negated(a & b)),
    Operator("NOR", lambda a, b: negated(a | b)),
    Operator("XNOR", lambda a, b: negated(a ^ b)),
    Operator("NOT", negated, (bool,)),
)
POLYNOMIAL = (
    *BOOLEAN,
    Operator("ADD", lambda a, b: a + b, (float, float), float),
    Operator("SUB", lambda a, b: a - b, (float, float), float),
    Operator("MUL", lambda a, b: a * b, (float, float), float),
    Operator("SQUARE", lambda a: a * a, (float,), float),
    Operator("EXP", _exp, (float,), float),
    Operator("NUM", lambda a: a * 1.0, (bool,), float),
    Operator("GT", lambda a, b: a > b, (float, float), bool),
)
_SPARE = (  # in neither set, but there to be named, or to build one's own from
    Operator("DIV", np.divide, (float, float), float),
    Operator("MIN", np.minimum, (float, float), float),
    Operator("MAX", np.maximum, (float, float), float),
)
OPERATORS = {operator.name: operator for operator in (*POLYNOMIAL, *_SPARE)}
