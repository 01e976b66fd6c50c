"""Features that create features: IA whose children also inherit and mutate their proposer."""

import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
from deap import tools
from scipy.special import expit, softmax

from gpfeatures.features.operators import Operator
from gpfeatures.features.trees import Tree, leaf
from gpfeatures.model.model import Model
from gpfeatures.strategies.ia import Child, IncrementalAddition
from gpfeatures.strategies.novelty import Novelty
from gpfeatures.strategies.proposers import Context, varied
from gpfeatures.strategies.strategy import Step, Turn

_TALLEST = 3
_BOUND = 3.0  # on each gene, so that nothing becomes impossible
_INERTIA = 30  # operators' worth of trust in the inherited mix
_RATES = (0.1, 2.0)
_RATE_STEP = 0.3


@dataclass(frozen=True)
class Genes:
    """Log odds: of each operator, of a branch going deeper, and of an operand being a feature."""

    odds: list[float]
    rate: float  # their standard deviation under mutation

    def mutated(self) -> "Genes":
        """The rate changes first, so that it is selected by what it does (Schwefel's rule)."""
        rate = float(np.clip(self.rate * random.lognormvariate(0, _RATE_STEP), *_RATES))
        (odds,) = tools.mutGaussian(list(self.odds), 0, rate, indpb=1)
        return Genes(np.clip(odds, -_BOUND, _BOUND).tolist(), rate)

    def after_making(self, trees: list[Tree], operators: tuple[Operator, ...]) -> "Genes":
        """Leaning to the operators that were in fact drawn, as those are what selection sees."""
        used = Counter(node.name for tree in trees for node in tree)
        counts = _INERTIA * softmax(self.odds[:-2]) + [used[each.name] for each in operators]
        odds = np.clip(np.log(counts / counts.mean()), -_BOUND, _BOUND).tolist()
        return Genes([*odds, *self.odds[-2:]], self.rate)

    def described(self, operators: tuple[Operator, ...]) -> dict[str, Any]:
        shares = softmax(self.odds[:-2]).round(4).tolist()
        deeper, features = expit(self.odds[-2:]).round(4).tolist()
        mix = {operator.name: share for operator, share in zip(operators, shares, strict=True)}
        return {
            "operators": mix,
            "deeper": deeper,
            "features": features,
            "rate": round(self.rate, 4),
        }

    def trees(self, context: Context) -> Iterator[Tree]:
        structure = context.model.structure
        chances, (deeper, reuse) = softmax(self.odds[:-2]), expit(self.odds[-2:])
        features = [leaf(f.name, f.tree[0].ret) for f in structure.features]
        pools: dict[type, tuple[list[Any], list[Any]]] = {
            kind: (
                [f for f in features if f.ret is kind],
                [x for x in context.pset.terminals[kind] if x.name[0] != "f"],
            )
            for kind in (bool, float)
        }

        def grow(kind: type | None, height: int) -> list[Any]:
            if kind and (height == _TALLEST or random.random() > deeper):
                own, plain = pools[kind]
                node = random.choice(own if own and random.random() < reuse else plain)
                return [node() if isinstance(node, type) else node]
            able = [kind in (each.gives, None) for each in structure.operators]
            (operator,) = random.choices(structure.operators, chances * able)
            return [operator.node, *(n for each in operator.takes for n in grow(each, height + 1))]

        while pools[bool][1]:
            yield varied(context, grow(None, 0), negation=0)


class SelfAdaptive(IncrementalAddition):
    genes: Genes
    brood: list[Genes]

    def step(self, model: Model, turn: Turn) -> Step | None:
        operators = model.structure.operators
        kept = turn.memory.get("genes", np.array([0.0] * len(operators) + [0.0, -1.0, 0.3]))
        *odds, rate = np.asarray(kept).tolist()
        self.genes = Genes(odds, rate)
        step = super().step(model, turn)
        if not step or not step.record:
            return step
        return replace(
            step,
            record={**step.record, "genes": self.genes.described(operators)},
            memory={"genes": np.array([*self.genes.odds, self.genes.rate])},
        )

    def offspring(self) -> list[Model]:
        context = self.context(self.parent)
        novelty = Novelty(context)
        self.brood, children = [], []
        for _ in range(self.settings.children):
            genes = self.genes.mutated()
            made = list(islice(novelty.screened(genes.trees(context)), self.settings.additions))
            self.brood.append(
                genes.after_making([each.tree for each in made], self.parent.structure.operators)
            )
            children.append(self.bearing(made))
        return children

    def update(self, children: list[Child]) -> None:
        super().update(children)
        if self.record["accepted"]:
            selected = self.settings.heredity == "selected"
            self.genes = self.brood[self.record["best"]] if selected else random.choice(self.brood)
