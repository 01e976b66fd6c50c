"""`export`: a model as a file that needs only numpy, or as SymPy or LaTeX formulas."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gpfeatures.errors import unknown
from gpfeatures.features.circuit import batched
from gpfeatures.features.operators import EXP_BOUND, NEGATIONS, Operator
from gpfeatures.features.trees import Feature, fold_features
from gpfeatures.files import PathLike, write_new
from gpfeatures.model.model import TABLE, Model
from gpfeatures.model.storage import shortest
from gpfeatures.problem.vocabulary import Observed
from gpfeatures.tasks.encoding import standalone_encoder
from gpfeatures.tasks.players import find_model

_VECTORS = 8
_PYTHON = {"AND": "({} & {})", "OR": "({} | {})", "XOR": "({} ^ {})", "NOT": "~{}"}
_PYTHON |= {"ADD": "({} + {})", "SUB": "({} - {})", "MUL": "({} * {})", "DIV": "({} / {})"}
_PYTHON |= {"SQUARE": "({} ** 2)"}
_NUMPY = _PYTHON | {
    "GT": "np.greater({}, {})",
    "EXP": f"np.exp(np.clip({{}}, {-EXP_BOUND}, {EXP_BOUND}))",
    "NUM": "({} * 1.0)",
    "MIN": "np.minimum({}, {})",
    "MAX": "np.maximum({}, {})",
}
_SYMPY = _PYTHON | {
    "GT": "Gt({}, {})",
    "EXP": f"exp(Min(Max({{}}, {-EXP_BOUND}), {EXP_BOUND}))",
    "NUM": "Piecewise((1, {}), (0, True))",
    "MIN": "Min({}, {})",
    "MAX": "Max({}, {})",
}
_LATEX = _PYTHON | {
    "AND": r"({} \land {})",
    "OR": r"({} \lor {})",
    "XOR": r"({} \oplus {})",
    "NOT": r"\lnot {}",
    "MUL": r"({} \cdot {})",
    "SQUARE": "{{{}}}^2",
    "GT": "({} > {})",
    "EXP": r"\exp({})",
    "NUM": "[{}]",
    "MIN": r"\min({}, {})",
    "MAX": r"\max({}, {})",
}

_STANDALONE = '''"""A linear model from gpfeatures. It needs only numpy; run this file to test it.

{usage}
"""

import numpy as np

{constants}
{operators}
# Each feature's phase (None is all), its weight in each phase, and its formula.
FEATURES = [
{features}]


def score(holds, phases=0, numbers=None):
    """`holds` has a row for each position and a column for each of BOOLEANS; `numbers` likewise."""
    holds = np.array(holds, bool, ndmin=2)
    phases = np.broadcast_to(phases, len(holds))
    shape = len(holds), len(NUMBERS)
    numbers = np.reshape(numbers, shape).astype(float) if NEEDS_NUMBERS else np.zeros(shape)
    weighted = np.hstack([holds, numbers]) * np.array(WEIGHTS)[phases]
    total = np.array(BIAS)[phases] + weighted.sum(axis=1)
    observables = [*holds.T.copy(), *numbers.T.copy()]
    for image in IMAGES:
        x = [observables[i] for i in image]
        for phase, weights, formula in FEATURES:
            if phase is None or phase in phases:
                total += formula(x) * np.array(weights)[phases] / len(IMAGES)
    return total


{table}# Made-up rows of observables, with the scores that gpfeatures gives them.
TEST_VECTORS = [
{vectors}]

if __name__ == "__main__":
    for bits, phase, numbers, expected in TEST_VECTORS:
        found = score([bit == "1" for bit in bits], phase, numbers)
        np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-3)
    print(len(TEST_VECTORS), "test vectors agree.")
'''


_GAME_USAGE = """\
`score` rates positions for their side to move. So play the move that leaves the lowest score,
unless a move wins at once."""
_TABLE_USAGE = (
    "`predict` takes a mapping from each column's name to its cells, such as a DataFrame."
)
_TABLE = """def predict(table):
    holds, numbers = encode(COLUMNS, table)
    scores = np.column_stack([score(holds, phase, numbers) for phase in range(len(PHASES))])
    if CLASSES is None:
        return scores[:, 0] * TARGET["scale"] + TARGET["centre"]
    return np.array(CLASSES)[scores.argmax(axis=1) if len(CLASSES) > 2 else 1 * (scores[:, 0] > 0)]


"""


@dataclass(frozen=True)
class Exported:
    format: str
    text: str
    out: str | None


def export(
    model: PathLike | Model, *, format: str | None = None, out: PathLike | None = None
) -> Exported:
    """The model as text in one of FORMATS, also written to `out` if that is given."""
    format = format or ("latex" if str(out).lower().endswith(".tex") else "python")
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    text = FORMATS[format](find_model(model))
    if out is not None:
        write_new(Path(out), text)
    return Exported(format, text, None if out is None else str(out))


def _spelt(
    features: Iterable[Feature],
    forms: dict[str, str],
    observable: Callable[[int], str] = "x[{}]".format,
) -> list[str]:
    def applied(operator: Operator, *operands: str) -> str:
        if operator.body:
            name = _typed(operator.name) if forms is _LATEX else f"op_{operator.name}"
            return f"{name}({', '.join(operands)})"
        if operator.name in NEGATIONS:
            return forms["NOT"].format(forms[NEGATIONS[operator.name]].format(*operands))
        return forms[operator.name].format(*operands)

    return fold_features(features, lambda name: observable(int(name[1:])), applied, "({!r})".format)


def _typed(name: str) -> str:
    escaped = re.sub(r"[^A-Za-z0-9 ]", lambda found: rf"\symbol{{{ord(found[0])}}}", name)
    return rf"\texttt{{{escaped}}}"


def _definitions(model: Model, forms: dict[str, str]) -> str:
    """The user's own operators."""
    return "".join(
        f"op_{each.name} = lambda *x: {_spelt([Feature('', each.body)], forms)[0]}\n"
        for each in model.structure.all_operators
        if each.body
    )


def _listed(model: Model, forms: dict[str, str], prefix: str) -> str:
    return "".join(
        f"    ({phase}, {weights}, {prefix}{text}),\n"
        for phase, weights, text in _features(model, _spelt(model.features, forms))
    )


def _features(model: Model, texts: list[str]) -> Iterator[tuple[int | None, list[float], str]]:
    weights = shortest(model.weights[:, model.structure.first_feature :].T)
    return zip((feature.phase for feature in model.features), weights, texts, strict=True)


def _constants(model: Model) -> str:
    vocabulary, weights = model.structure.vocabulary, model.weights
    constants = {
        "PROBLEM": model.problem,
        "PHASES": list(vocabulary.phases),
        "BOOLEANS": list(vocabulary.booleans),
        "NUMBERS": list(vocabulary.numbers),
        "BIAS": shortest(weights[:, 0]),
        "WEIGHTS": shortest(weights[:, 1 : model.structure.first_feature]),
        "IMAGES": [list(image) for image in (range(len(vocabulary.names)), *vocabulary.images)],
        "NEEDS_NUMBERS": model.structure.reads_numbers,
    }
    if model.problem == TABLE:  # a numeric target is the score times its scale, plus its centre
        constants |= {key.upper(): model.options[key] for key in ("columns", "classes", "target")}
    return "\n".join(f"{name} = {value!a}" for name, value in constants.items())


def _vectors(model: Model) -> Iterator[tuple[str, int, list[float], float]]:
    structure, rng = model.structure, np.random.default_rng(0)
    vocabulary, taps = structure.vocabulary, structure.compiled[1]
    for i in range(_VECTORS):
        phase = i % len(vocabulary.phases)
        holds = rng.random((1, len(vocabulary.booleans))) < 0.3
        numbers = rng.integers(1, 4, (1, len(vocabulary.numbers))).astype(float)
        values = structure.values(
            batched(Observed(vocabulary.pack(holds), numbers, np.zeros(1, int))), phase
        )
        columns = np.unique(structure.families[taps.column[taps.phase == phase]])
        score = float(model.weights[phase, columns] @ values[:, 0].astype(float))
        if np.isfinite(score):
            yield "".join(map(str, holds[0].astype(int))), phase, numbers[0].tolist(), score


def _python(model: Model) -> str:
    usage, table = _GAME_USAGE, ""
    if model.problem == TABLE:
        usage, table = _TABLE_USAGE, f"{standalone_encoder()}\n\n{_TABLE}"
    return _STANDALONE.format(
        usage=usage,
        constants=_constants(model),
        operators=_definitions(model, _NUMPY),
        features=_listed(model, _NUMPY, "lambda x: "),
        table=table,
        vectors="".join(f"    {vector},\n" for vector in _vectors(model)),
    )


def _sympy(model: Model) -> str:
    return (
        f"from sympy import Gt, Max, Min, Piecewise, Symbol, exp\n\n{_constants(model)}\n"
        f"x = [Symbol(name) for name in BOOLEANS + NUMBERS]\n{_definitions(model, _SYMPY)}\n"
        f"# Each feature's phase (None is all), its weight in each phase, and its formula.\n"
        f"FEATURES = [\n{_listed(model, _SYMPY, '')}]\n"
    )


def _latex(model: Model) -> str:
    vocabulary = model.structure.vocabulary
    texts = _spelt(model.features, _LATEX, lambda i: _typed(vocabulary.names[i]))
    return "% The evolved features. The other exports also have the inputs' weights.\n" + "".join(
        rf"\noindent {_typed(name)}: ${weights[i] * model.unit:+.3g} \cdot "
        rf"[{text}]$\par" + "\n"
        for phase, weights, text in _features(model, texts)
        for i, name in enumerate(vocabulary.phases)
        if phase in (i, None)
    )


FORMATS = {"python": _python, "sympy": _sympy, "latex": _latex}
