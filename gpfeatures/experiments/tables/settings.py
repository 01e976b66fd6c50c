"""The settings of work on a table."""

from typing import Literal

from pydantic import Field

from gpfeatures.options import Seed
from gpfeatures.strategies.strategy import Growth


class TableSettings(Growth):
    method: str = "guided"
    seed: Seed = 0
    shards: Literal[1] = 1
    divide: Literal["games"] = "games"
    task: Literal["auto", "classification", "regression"] = "auto"
    """Tables: auto is regression for a numeric target with fractions or over 10 values."""
    folds: int = Field(5, ge=2, le=100)
    """Tables: folds of the cross-validation that gives the score."""
    steps: int = Field(100, ge=0, le=100_000)
    """Tables: the most generations."""
    patience: int | None = Field(None, ge=1, le=100_000)
    """Tables: fruitless generations that end a search: 3 for guided, linearise, tune; else 10."""
    seconds: float | None = Field(None, gt=0, le=1e8)
    """CPU time after which each fit stops searching."""
    split_seed: Seed | None = None
    """Tables: shuffles the folds of the score. Unless it is set, each seed has its own."""
