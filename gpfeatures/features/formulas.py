"""Trees as text, in the problem's own words."""

from collections.abc import Sequence
from typing import NamedTuple

from gpfeatures.features.operators import NEGATIONS, Operator
from gpfeatures.features.trees import Tree, fold

_DUALS = {"AND": "OR", "OR": "AND"}
_CHAINS = ("AND", "OR", "XOR", "ADD", "MUL")
_INFIX = {"ADD": "+", "SUB": "-", "MUL": "*", "DIV": "/", "GT": ">"}
_INFIX |= {word: word for word in ("AND", "OR", "XOR")}
_BINDING = {"GT": 1, "ADD": 2, "SUB": 2, "MUL": 3, "DIV": 3}  # logic binds least


class _Term(NamedTuple):
    """A name, or an operator with its operands. AND and OR are never negated."""

    word: str
    operands: tuple["_Term", ...] = ()
    negated: bool = False


def leaf_text(value: str | float, observables: Sequence[str]) -> str:
    if not isinstance(value, str):
        return f"{value:g}"
    return observables[int(value[1:])] if value.startswith("x") else value


def formula(tree: Tree, observables: Sequence[str]) -> str:
    """The tree with negations pushed inwards, chains flattened and repeated operands dropped."""

    def named(value: str | float) -> _Term:
        return _Term(leaf_text(value, observables))

    def applied(operator: Operator, *operands: _Term) -> _Term:
        return _applied(operator.name, *operands)

    return _text(fold(tree, named, applied, named))


def _applied(operator: str, *operands: _Term) -> _Term:
    if operator == "NOT":
        return _negation(operands[0])
    if operator in NEGATIONS:
        return _negation(_applied(NEGATIONS[operator], *operands))
    if operator not in _CHAINS:
        return _Term(operator, operands)
    chained = (
        term.operands if term.operands and term.word == operator and not term.negated else (term,)
        for term in operands
    )
    flat = tuple(term for terms in chained for term in terms)
    if operator in _DUALS:
        flat = tuple(dict.fromkeys(flat))
    return _Term(operator, flat) if len(flat) > 1 else flat[0]


def _negation(term: _Term) -> _Term:
    if term.operands and term.word in _DUALS:
        return _Term(_DUALS[term.word], tuple(map(_negation, term.operands)))
    return term._replace(negated=not term.negated)


def _text(term: _Term, outside: int = -1) -> str:
    """`outside` is how tightly the surrounding operator binds."""
    text, operands = term.word, term.operands
    if not operands:
        pass
    elif term.word in _INFIX:
        binding = _BINDING.get(term.word, 0)
        text = f" {_INFIX[term.word]} ".join(_text(operand, binding) for operand in operands)
        text = f"({text})" if binding <= outside or term.negated else text
    elif term.word == "SQUARE":
        base = _text(operands[0], max(_BINDING.values()))
        text = f"({base})^2" if base.startswith("-") or base.endswith("^2") else f"{base}^2"
    elif term.word == "NUM":
        text = f"[{_text(operands[0])}]"
    else:
        name = "exp" if term.word == "EXP" else term.word
        text = f"{name}({', '.join(map(_text, operands))})"
    return f"NOT {text}" if term.negated else text
