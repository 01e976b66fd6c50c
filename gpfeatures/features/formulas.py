"""Trees as text, in the problem's own words."""

from collections.abc import Iterable, Sequence

from gpfeatures.features.operators import NEGATIONS, Operator
from gpfeatures.features.trees import Feature, Tree, fold_features

_DUALS = {"AND": "OR", "OR": "AND"}
_CHAINS = ("AND", "OR", "XOR", "ADD", "MUL")
_INFIX = {"ADD": "+", "SUB": "-", "MUL": "*", "DIV": "/", "GT": ">"}
_INFIX |= {word: word for word in ("AND", "OR", "XOR")}
_BINDING = {"GT": 1, "ADD": 2, "SUB": 2, "MUL": 3, "DIV": 3}  # logic binds least
_TIGHTEST = max(_BINDING.values())


class _Term:
    """A name, or an operator with its operands. AND and OR are never negated.

    Features share their terms, so each keeps its text and its negation.
    """

    __slots__ = ("negated", "negation", "operands", "plain", "word")

    def __init__(self, word: str, operands: Sequence["_Term"] = (), negated: bool = False) -> None:
        self.word, self.operands, self.negated = word, operands, negated
        self.plain = _spelt(word, operands) if operands else word
        self.negation: _Term | None = None

    def text(self, outside: int = -1) -> str:
        """`outside` is how tightly the surrounding operator binds."""
        infix = self.operands and self.word in _INFIX
        enclosed = infix and (self.negated or _BINDING.get(self.word, 0) <= outside)
        text = f"({self.plain})" if enclosed else self.plain
        return f"NOT {text}" if self.negated else text


def leaf_text(value: str | float, observables: Sequence[str]) -> str:
    if not isinstance(value, str):
        return f"{value:g}"
    return observables[int(value[1:])] if value.startswith("x") else value


def formulas(features: Iterable[Feature], observables: Sequence[str]) -> list[str]:
    """With negations pushed inwards, chains flattened and repeated operands dropped."""

    def named(value: str | float) -> _Term:
        return _Term(leaf_text(value, observables))

    def applied(operator: Operator, *operands: _Term) -> _Term:
        return _applied(operator.name, *operands)

    return [term.text() for term in fold_features(features, named, applied, named)]


def formula(tree: Tree, observables: Sequence[str]) -> str:
    return formulas([Feature("", tree)], observables)[0]


def _applied(operator: str, *operands: _Term) -> _Term:
    if operator == "NOT":
        return _negation(operands[0])
    if operator in NEGATIONS:
        return _negation(_applied(NEGATIONS[operator], *operands))
    if operator not in _CHAINS:
        return _Term(operator, operands)
    flat: list[_Term] = []
    for term in operands:
        chained = term.operands and term.word == operator and not term.negated
        flat += term.operands if chained else [term]
    if operator in _DUALS:
        flat = list({(term.plain, term.negated): term for term in flat}.values())
    return _Term(operator, flat) if len(flat) > 1 else flat[0]


def _negation(term: _Term) -> _Term:
    if term.negation is None:
        if term.operands and term.word in _DUALS:
            term.negation = _Term(_DUALS[term.word], list(map(_negation, term.operands)))
        else:
            term.negation = _Term(term.word, term.operands, not term.negated)
        term.negation.negation = term
    return term.negation


def _spelt(word: str, operands: Sequence[_Term]) -> str:
    if word in _INFIX:
        return f" {_INFIX[word]} ".join([each.text(_BINDING.get(word, 0)) for each in operands])
    if word == "SQUARE":
        base = operands[0].text(_TIGHTEST)
        return f"({base})^2" if base.startswith("-") or base.endswith("^2") else f"{base}^2"
    listed = ", ".join(each.text() for each in operands)
    return f"[{listed}]" if word == "NUM" else f"{'exp' if word == 'EXP' else word}({listed})"
