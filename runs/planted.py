"""Searches on targets of known structure: `python -m gpfeatures.runs.planted`."""

import re
from itertools import islice
from typing import Any, Literal

import numpy as np
import pandas as pd

from gpfeatures import FeatureRegressor
from gpfeatures.experiments.statistics import difference_interval, interval_text, mean_interval
from gpfeatures.experiments.tables.growing import steps
from gpfeatures.experiments.tables.predictor import blank_and_rows
from gpfeatures.experiments.tables.settings import TableSettings

_SEEDS = range(10)


def planted_polynomial(seed: int) -> tuple[set[str], float]:
    """The terms that are found for 1.5 x0² + x1 x2 + 2 exp(0.7 x3) + noise, and their constant."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(2_000, 8))
    y = (
        1.5 * x[:, 0] ** 2
        + x[:, 1] * x[:, 2]
        + 2 * np.exp(0.7 * x[:, 3])
        + rng.normal(0, 0.3, len(x))
    )
    formulas = FeatureRegressor("tune", "polynomial", random_state=seed).fit(x, y).formulas_
    rate = re.search(r"exp\((\S+) \* x3", " ".join(formulas))
    return {re.sub(r"exp\(\S+", "exp(c", each) for each in formulas}, float(
        rate[1]
    ) if rate else np.nan


def share_of_or(seed: int, heredity: Literal["selected", "random"]) -> float:
    """The proposer's share of OR in generations 6 to 10, where the target is one wide OR."""
    rng = np.random.default_rng(seed)
    x = rng.random((1_000, 8)) < 0.2
    y = x.any(axis=1) + rng.normal(0, 0.05, len(x))
    blank, rows = blank_and_rows(pd.DataFrame(x).add_prefix("x"), y, None, TableSettings())
    settings = TableSettings(method="adaptive", seed=seed, heredity=heredity, additions=2)
    log: list[dict[str, Any]] = []
    list(islice(steps("adaptive", settings, rows, blank, log), 11))
    return float(np.mean([record["genes"]["operators"]["OR"] for record in log[5:]]))


def main() -> None:
    for seed in _SEEDS:
        print(*planted_polynomial(seed))
    evolved = [share_of_or(seed, "selected") for seed in range(80)]
    control = [share_of_or(seed, "random") for seed in range(80)]
    print("Share of OR, from 1/7:", interval_text(*mean_interval(evolved)))
    print("without selection:", interval_text(*mean_interval(control)))
    print("difference:", interval_text(*difference_interval(evolved, control)))


if __name__ == "__main__":
    main()
