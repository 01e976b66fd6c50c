"""Users' own operators. Each is traced once into built-in ones, and from then on is plain data."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from gpfeatures.errors import InputError, unknown
from gpfeatures.features.operators import BOOLEAN, OPERATORS, POLYNOMIAL, Operator
from gpfeatures.features.trees import Tree, combine, constant, fold, leaf
from gpfeatures.plugins import find_plugin, installed

MAX_BODY, MAX_OPERANDS = 64, 8
NAME = r"[A-Z][A-Z0-9_]{0,30}"
_SETS = {"boolean": BOOLEAN, "polynomial": POLYNOMIAL}
_registered: dict[str, Operator] = {}

_SPELLINGS: dict[str, Callable[..., Tree]] = {
    **{f"{kind}_{name.lower()}": partial(combine, name)
       for kind in ("bitwise", "logical") for name in ("AND", "OR", "XOR", "NOT")},
    "invert": partial(combine, "NOT"),
    "add": partial(combine, "ADD"),
    "subtract": partial(combine, "SUB"),
    "multiply": partial(combine, "MUL"),
    "divide": partial(combine, "DIV"),
    "minimum": partial(combine, "MIN"),
    "maximum": partial(combine, "MAX"),
    "square": partial(combine, "SQUARE"),
    "exp": partial(combine, "EXP"),
    "greater": partial(combine, "GT"),
    "less": lambda a, b: combine("GT", b, a),
    "less_equal": lambda a, b: combine("NOT", combine("GT", a, b)),
    "greater_equal": lambda a, b: combine("NOT", combine("GT", b, a)),
    "negative": lambda a: combine("SUB", [constant(0)], a),
    "absolute": lambda a: combine("MAX", a, combine("SUB", [constant(0)], a)),
}  # fmt: skip


class _Trace(NDArrayOperatorsMixin):
    """Stands in for a value while a user's function runs, and records what is done to it."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **_: Any) -> "_Trace":
        name = ufunc.__name__
        if name not in _SPELLINGS:
            raise TypeError(f"it uses {name}")
        logical = name.startswith(("bitwise", "logical", "invert"))
        return _Trace(_SPELLINGS[name](*(_as(bool if logical else float, x) for x in inputs)))

    def __bool__(self) -> bool:
        raise TypeError("it uses if, and, or, not, min or max on an operand")


def _as(kind: type, value: Any) -> Tree:
    tree = value.tree if isinstance(value, _Trace) else Tree([constant(value)])
    if len(tree) > MAX_BODY:
        raise TypeError(f"it takes over {MAX_BODY} nodes")
    if tree[0].ret is not kind and kind is bool:
        raise TypeError("it uses a number as a truth value")
    return tree if tree[0].ret is kind else combine("NUM", tree)


def _call(body: Tree, *operands: Any) -> Any:
    return fold(body, lambda name: operands[int(name[1:])])


def defined(name: str, takes: Sequence[type], body: Tree) -> Operator:
    return Operator(name, partial(_call, body), tuple(takes), body[0].ret, body)


def register_operator(
    name: str, function: Callable[..., Any], takes: Sequence[type], gives: type
) -> Operator:
    """Offer an operator to `operators=`. Its operands and its result are `bool` or `float`."""
    if not re.fullmatch(NAME, name) or name in OPERATORS or name.lower() in _SETS:
        raise InputError(f"{name!r} will not do for an operator. Give it a new name, in capitals.")
    if not 0 < len(takes) <= MAX_OPERANDS or not {*takes, gives} <= {bool, float}:
        raise InputError(f"{name} must take 1 to {MAX_OPERANDS} of bool or float, and give one.")
    operands = (_Trace(Tree([leaf(f"x{i}", kind)])) for i, kind in enumerate(takes))
    try:
        with np.errstate(over="raise"):
            body = _as(gives, function(*operands))
    except (TypeError, FloatingPointError) as error:
        raise InputError(
            f"The operator {name} cannot be compiled: {error}.\n"
            "Use & | ^ ~ + - * / < > abs, np.exp, np.square, np.minimum and np.maximum."
        ) from None
    _registered[name] = defined(name, takes, body)
    return _registered[name]


def find_operators(names: str) -> tuple[Operator, ...]:
    """The Boolean operators, with each set, operator or plug-in in a list with commas."""
    found = list(BOOLEAN)
    for name in filter(None, map(str.strip, names.split(","))):
        single = OPERATORS | _registered
        if name.lower() in _SETS:
            found += _SETS[name.lower()]
        elif name.upper() in single:
            found.append(single[name.upper()])
        elif name.lower().endswith(".py") or name in installed("operator"):
            module = find_plugin("operator", name).load()
            own = [each for each in vars(module).values() if isinstance(each, Operator)]
            if not own:
                raise InputError(f"{name} has no operator. Write NAME = register_operator(...).")
            found += own
        else:
            raise unknown("operators", name, [*_SETS, *_registered], ", or give a .py file")
    return tuple({operator.name: operator for operator in found}.values())
