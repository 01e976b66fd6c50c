"""The shapes and ranges of what a model file may hold."""

from typing import Annotated, Any, Literal, TypeAlias, TypeVar

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat

from gpfeatures.features.custom import MAX_BODY, MAX_OPERANDS, NAME
from gpfeatures.features.trees import MAX_NODES
from gpfeatures.model.model import MAX_FEATURES, Link
from gpfeatures.problem.declarations import MAX_OBSERVABLES
from gpfeatures.problem.vocabulary import MAX_SYMMETRIES, Vocabulary

_Item = TypeVar("_Item")
# A list of every fault in a large file would take gigabytes. Unknown keys fail the checksum.
_List: TypeAlias = Annotated[list[_Item], Field(fail_fast=True)]
_Weight = Annotated[float, Field(ge=-1e30, le=1e30)]
_Activity = Annotated[float, Field(ge=0, le=1e30)]


class _Stored(BaseModel):
    model_config = ConfigDict(strict=True, defer_build=True)


class _Phase(_Stored):
    name: str
    bias: _Weight
    weights: _List[_Weight]  # one for each input
    activity: _List[_Activity]


class _Feature(_Stored):
    name: str = Field(pattern=r"^f[1-9][0-9]{0,8}$")
    tree: str = Field(max_length=32 * MAX_NODES)
    phase: int | None
    weights: _List[_Weight]  # one, or one for each phase
    activity: _List[_Activity]


class StoredOperator(_Stored):
    """A user's operator. Ours are stored by name alone."""

    name: str = Field(pattern=f"^{NAME}$")
    takes: _List[Literal["bool", "float"]] = Field(min_length=1, max_length=MAX_OPERANDS)
    tree: str = Field(max_length=32 * MAX_BODY)


class _Column(_Stored):
    name: str
    levels: _List[str]


class _NumericColumn(_Column):
    cuts: _List[FiniteFloat]
    fill: FiniteFloat
    centre: FiniteFloat
    scale: FiniteFloat = Field(gt=0)


class _Target(_Stored):
    name: str
    centre: FiniteFloat = 0
    scale: FiniteFloat = 1


class StoredTable(_Stored):
    """The options of a table's model."""

    columns: _List[_NumericColumn | _Column] = Field(min_length=1)
    target: _Target
    classes: _List[str | int | FiniteFloat | bool] | None

    def fits(self, vocabulary: Vocabulary) -> bool:
        cuts = [each.cuts for each in self.columns if isinstance(each, _NumericColumn)]
        booleans = sum(map(len, cuts)) + sum(len(each.levels) for each in self.columns)
        outputs = len(self.classes) if self.classes and len(self.classes) > 2 else 1
        words = vocabulary.booleans, vocabulary.numbers, vocabulary.phases
        return (booleans, len(cuts), outputs) == tuple(map(len, words))


class StoredDocument(_Stored):
    format: str
    version: int = Field(ge=1)
    problem: str
    options: dict[str, Any]
    link: Link
    scale: float = Field(ge=1e-30, le=1e30)
    influences: _List[str]
    notes: dict[str, Any]
    booleans: _List[str] = Field(max_length=MAX_OBSERVABLES)
    numbers: _List[str] = Field(max_length=MAX_OBSERVABLES)
    symmetries: _List[_List[int]] = Field(max_length=MAX_SYMMETRIES)
    inputs: _List[int]
    operators: _List[str | StoredOperator] = Field([], max_length=1000)
    phases: _List[_Phase] = Field(min_length=1, max_length=1000)
    features: _List[_Feature] = Field(max_length=MAX_FEATURES)
    checksum: str
