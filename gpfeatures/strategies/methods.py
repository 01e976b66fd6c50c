"""Finding a strategy and a proposer by name, ours or a user's."""

from dataclasses import dataclass
from pathlib import Path

from deap import base

from gpfeatures.errors import InputError
from gpfeatures.parallel import Map
from gpfeatures.plugins import Plugin, find_plugin
from gpfeatures.strategies.adaptive import SelfAdaptive
from gpfeatures.strategies.guided import Guided, Linearise
from gpfeatures.strategies.ia import IncrementalAddition
from gpfeatures.strategies.proposers import Proposer, crossovers, mutations, random_operations
from gpfeatures.strategies.recursive import recursions
from gpfeatures.strategies.rgo import RandomOperations
from gpfeatures.strategies.strategy import Growth, Strategy
from gpfeatures.strategies.tuning import CoefficientSearch
from gpfeatures.tasks.task import Task

STRATEGIES = {
    "none": Strategy,
    "rgo": RandomOperations,
    "ia": IncrementalAddition,
    "guided": Guided,
    "linearise": Linearise,
    "adaptive": SelfAdaptive,
    "tune": CoefficientSearch,
}
PROPOSERS: dict[str, Proposer] = {
    "random": random_operations,
    "mutation": mutations,
    "crossover": crossovers,
    "recursive": recursions,
}


@dataclass(frozen=True)
class Method:
    """A strategy and a proposer, in a form that can be sent to a worker."""

    strategy: str | Plugin
    proposer: str | Plugin

    @staticmethod
    def named(method: str, proposer: str) -> "Method":
        found = Method(
            _found("method", method, *STRATEGIES), _found("proposer", proposer, *PROPOSERS)
        )
        found.parts()
        return found

    @property
    def label(self) -> str:
        return self.strategy if isinstance(self.strategy, str) else Path(self.strategy.name).stem

    def parts(self) -> tuple[type[Strategy], Proposer]:
        """A method's file may define `strategy`, `propose` or both. `propose` alone runs in IA."""
        if isinstance(self.proposer, str):
            propose = PROPOSERS[self.proposer]
        elif not callable(propose := getattr(self.proposer.load(), "propose", None)):  # type: ignore[assignment]
            raise InputError(f"{self.proposer.name} has no `propose(context)`. Define it there.")
        if isinstance(self.strategy, str):
            return STRATEGIES[self.strategy], propose
        module = self.strategy.load()
        strategy = getattr(module, "strategy", hasattr(module, "propose") and IncrementalAddition)
        if not (isinstance(strategy, type) and issubclass(strategy, Strategy)):
            raise InputError(
                f"{self.strategy.name} defines no method. Define `propose(context)`, or set "
                "`strategy` to a subclass of gpfeatures.Strategy."
            )
        return strategy, getattr(module, "propose", propose)

    def build(self, task: Task, settings: Growth, map: Map) -> Strategy:
        strategy, propose = self.parts()
        toolbox = base.Toolbox()
        toolbox.register("map", map)
        toolbox.register("propose", propose)
        return strategy(task, settings, toolbox)


def _found(group: str, name: str, *built_in: str) -> str | Plugin:
    return name.lower() if name.lower() in built_in else find_plugin(group, name, built_in)
