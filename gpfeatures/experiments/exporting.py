"""`export`: a model as a file that needs only numpy, or as SymPy or LaTeX formulas."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gpfeatures.errors import InputError, unknown
from gpfeatures.features.circuit import slot_values
from gpfeatures.features.operators import NEGATIONS
from gpfeatures.features.trees import Tree, fold
from gpfeatures.files import PathLike
from gpfeatures.model.model import Model
from gpfeatures.model.storage import load_model, shortest

_VECTORS = 8
_PYTHON = {"AND": "({} & {})", "OR": "({} | {})", "XOR": "({} ^ {})", "NOT": "~{}"}
_LATEX = {
    "AND": r"({} \land {})",
    "OR": r"({} \lor {})",
    "XOR": r"({} \oplus {})",
    "NOT": r"\lnot {}",
}

_STANDALONE = '''"""A linear model from gpfeatures. It needs only numpy; run this file to test it.

`score` rates positions for their side to move. So play the move that leaves the lowest score,
unless a move wins at once.
"""

import numpy as np

{constants}

# Each feature's phase (None is all), its weight in each phase, and its formula.
FEATURES = [
{features}]


def score(holds, phases=0, numbers=None):
    """`holds` has a row for each position and a column for each of BOOLEANS; `numbers` likewise."""
    holds = np.array(holds, bool, ndmin=2)
    phases = np.broadcast_to(phases, len(holds))
    values = np.hstack([holds, np.reshape(numbers, (len(holds), -1))]) if NUMBERS else holds
    total = np.array(BIAS)[phases] + (values * np.array(WEIGHTS)[phases]).sum(axis=1)
    for image in IMAGES:
        x = np.ascontiguousarray(holds.T[image])
        for phase, weights, formula in FEATURES:
            if phase is None or phase in phases:
                total += formula(x) * np.array(weights)[phases] / len(IMAGES)
    return total


# Made-up rows of observables, with the scores that gpfeatures gives them.
TEST_VECTORS = [
{vectors}]

if __name__ == "__main__":
    for bits, phase, numbers, expected in TEST_VECTORS:
        found = score([bit == "1" for bit in bits], phase, numbers)
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4)
    print(len(TEST_VECTORS), "test vectors agree.")
'''


@dataclass(frozen=True)
class Exported:
    format: str
    text: str
    out: str | None


def export(
    model: PathLike | Model, *, format: str = "python", out: PathLike | None = None
) -> Exported:
    """The model as text in one of FORMATS, also written to `out` if that is given."""
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    text = FORMATS[format](model if isinstance(model, Model) else load_model(model))
    if out is not None:
        try:
            with Path(out).open("x", encoding="utf-8") as file:
                file.write(text)
        except OSError as error:
            raise InputError(
                f"Cannot make {out}: {error.strerror}. Choose another --out."
            ) from None
    return Exported(format, text, None if out is None else str(out))


def _spelt(tree: Tree, forms: dict[str, str], observable: Callable[[int], str]) -> str:
    def applied(operator: str, *operands: str) -> str:
        if operator in NEGATIONS:
            return applied("NOT", applied(NEGATIONS[operator], *operands))
        return forms[operator].format(*operands)

    return fold(tree, lambda name: observable(int(name[1:])), applied)


def _features(model: Model) -> Iterator[tuple[int | None, list[float], Tree]]:
    weights = shortest(model.weights[:, model.structure.first_feature :].T)
    return zip((feature.phase for feature in model.features), weights, model.trees, strict=True)


def _constants(model: Model) -> str:
    vocabulary, weights = model.structure.vocabulary, model.weights
    booleans = len(vocabulary.booleans)
    constants = {
        "PROBLEM": model.problem,
        "PHASES": list(vocabulary.phases),
        "BOOLEANS": list(vocabulary.booleans),
        "NUMBERS": list(vocabulary.numbers),
        "BIAS": shortest(weights[:, 0]),
        "WEIGHTS": shortest(weights[:, 1 : model.structure.first_feature]),
        "IMAGES": [list(image[:booleans]) for image in (range(booleans), *vocabulary.images)],
    }
    return "\n".join(f"{name} = {value!a}" for name, value in constants.items())


def _vectors(model: Model) -> Iterator[tuple[str, int, list[float], float]]:
    vocabulary, (circuit, taps) = model.structure.vocabulary, model.structure.compiled
    rng = np.random.default_rng(0)
    for i in range(_VECTORS):
        phase = i % len(vocabulary.phases)
        holds = rng.random((1, len(vocabulary.booleans))) < 0.3
        numbers = rng.integers(0, 5, len(vocabulary.numbers)).astype(float)
        own = (taps.phase == phase) & (taps.slot < circuit.sizes[phase, 1])
        held = slot_values(circuit, phase, vocabulary.pack(holds), taps.slot[own])[:, 0]
        score = (model.weights[phase, taps.column[own]] * taps.share[own]) @ held
        score += model.weights[phase, 1 + holds.size : model.structure.first_feature] @ numbers
        yield "".join(map(str, holds[0].astype(int))), phase, numbers.tolist(), float(score)


def _python(model: Model) -> str:
    features = "".join(
        f"    ({phase}, {weights}, lambda x: {_spelt(tree, _PYTHON, 'x[{}]'.format)}),\n"
        for phase, weights, tree in _features(model)
    )
    vectors = "".join(f"    {vector},\n" for vector in _vectors(model))
    return _STANDALONE.format(constants=_constants(model), features=features, vectors=vectors)


def _sympy(model: Model) -> str:
    features = "".join(
        f"    ({phase}, {weights}, {_spelt(tree, _PYTHON, 'x[{}]'.format)}),\n"
        for phase, weights, tree in _features(model)
    )
    return (
        f"from sympy import Symbol\n\n{_constants(model)}\n"
        f"x = [Symbol(name) for name in BOOLEANS]\n\n"
        f"# Each feature's phase (None is all), its weight in each phase, and its formula.\n"
        f"FEATURES = [\n{features}]\n"
    )


def _latex(model: Model) -> str:
    vocabulary = model.structure.vocabulary

    def text(name: str) -> str:
        escaped = re.sub(r"[^A-Za-z0-9 ]", lambda found: rf"\symbol{{{ord(found[0])}}}", name)
        return rf"\texttt{{{escaped}}}"

    lines = [
        rf"\noindent {text(name)}: ${weights[i]:+.3f} \cdot "
        rf"[{_spelt(tree, _LATEX, lambda number: text(vocabulary.names[number]))}]$\par"
        for phase, weights, tree in _features(model)
        for i, name in enumerate(vocabulary.phases)
        if phase in (i, None)
    ]
    return "".join(line + "\n" for line in lines)


FORMATS = {"python": _python, "sympy": _sympy, "latex": _latex}
