"""What guided growth asks of its data, be they a game's lessons or a table's rows."""

from typing import NamedTuple, Protocol

from gpfeatures.compiling import Bools, Floats, Ints
from gpfeatures.model.model import Model, Structure


class Crossed(NamedTuple):
    """For each parent (a row) AND each Boolean observable (a column)."""

    promise: Floats  # about twice the loss that it would save
    parent_negated: Bools
    observable_negated: Bools


class Sample(NamedTuple):
    """Some columns' values, a row for each, in a few thousand cases."""

    values: Floats
    contrasts: Floats  # the values less what they are compared with
    errors: Floats  # case by output


class Quadratic(NamedTuple):
    """The loss near a fit, in the weights of some columns."""

    phases: Ints
    columns: Ints
    slopes: Floats  # minus the gradient: column by output
    hessian: Floats
    repeats: Bools  # columns that the model has already, where the hessian may not show it
    units: Floats | float = 1.0  # what each output's weights are multiplied by, in all this


class Errors(Protocol):
    """How a fitted model misses its evidence."""

    @property
    def model(self) -> Model: ...

    @property
    def noise(self) -> float:
        """What a useless feature seems to explain, on average."""

    @property
    def worth(self) -> Floats:
        """For each feature: about twice the loss that dropping it would add, if no other moved."""

    def crossed(self, parents: Structure, phase: int) -> Crossed:
        """The parents are the Boolean observables, then that phase's features."""

    def sample(self, structure: Structure, phase: int) -> Sample:
        """Of the columns that `structure` weighs in a phase, without the bias."""

    def quadratic(self, structure: Structure) -> Quadratic:
        """In the features of `structure`, and in those other weights that are free to move."""


class Evidence(Protocol):
    @property
    def entries(self) -> tuple[float, ...]:
        """How many times the noise a feature must explain to be added; the next, if none does."""

    @property
    def shortlist(self) -> int:
        """The fewest candidates that are worth testing in one go."""

    @property
    def phases(self) -> list[int | None]:
        """Where a feature may be placed, each as often as it deserves."""

    def fitted(self, model: Model) -> Model: ...

    def errors(self, model: Model) -> Errors: ...
