"""Trees as text, in the problem's own words."""

from collections.abc import Sequence
from typing import NamedTuple

from gpfeatures.features.operators import NEGATIONS
from gpfeatures.features.trees import Tree, fold

_DUALS = {"AND": "OR", "OR": "AND"}


class _Term(NamedTuple):
    """A name, or operands joined by AND, OR or XOR. Only names and XOR are ever negated."""

    word: str
    operands: tuple["_Term", ...] = ()
    negated: bool = False


def leaf_text(name: str, observables: Sequence[str]) -> str:
    return observables[int(name[1:])] if name.startswith("x") else name


def formula(tree: Tree, observables: Sequence[str]) -> str:
    """The tree with negations pushed inwards, chains flattened and repeated operands dropped."""
    return _text(fold(tree, lambda name: _Term(leaf_text(name, observables)), _applied))


def _applied(operator: str, *operands: _Term) -> _Term:
    if operator == "NOT":
        return _negation(operands[0])
    if operator in NEGATIONS:
        return _negation(_applied(NEGATIONS[operator], *operands))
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


def _text(term: _Term, nested: bool = False) -> str:
    text = term.word
    if term.operands:
        text = f" {term.word} ".join(_text(operand, nested=True) for operand in term.operands)
        text = f"({text})" if nested or term.negated else text
    return f"NOT {text}" if term.negated else text
