"""Pictures of searches within a run: for a feature's constants, and for a proposer."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps

from gpfeatures.experiments.evolution import Record
from gpfeatures.experiments.reports.page import Page

_PANELS = 6


def draw_search(page: Page, log: Sequence[Record]) -> None:
    tunings = [record for record in log if record["kind"] == "tuning"]
    panels = [(record, i) for record in tunings for i in range(len(record["start"]))][:_PANELS]
    if panels:
        columns = min(2, len(panels))
        rows = -(-len(panels) // columns)
        with page.figure("coefficients", 9, 2.8 * rows) as figure:
            for number, (record, i) in enumerate(panels, 1):
                axes, tried = figure.add_subplot(rows, columns, number), np.array(record["tried"])
                axes.scatter(tried[:, i], tried[:, -1], 12, np.arange(len(tried)), cmap="copper_r")
                axes.axvline(record["start"][i], color="0.6", linestyle=":")
                axes.axvline(record["found"][i], color="C0" if record["accepted"] else "C3")
                axes.set(xlabel=f"constant {i + 1}", ylabel="equity against the parent")
                axes.set_title(record["formula"][:60], size=9)
    if genes := [record["genes"] for record in log if "genes" in record]:
        with page.figure("proposer", 9) as figure:
            mix, rest = figure.subplots(1, 2)
            numbers, names = range(1, len(genes) + 1), list(genes[0]["operators"])
            shares = [[each["operators"][name] for each in genes] for name in names]
            mix.stackplot(
                numbers, shares, labels=names, colors=colormaps["tab20"](range(len(names)))
            )
            mix.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize=8, reverse=True)
            mix.set(xlabel="generation", ylabel="share of operators")
            labels = {
                "deeper": "a branch goes deeper",
                "features": "an operand is a feature",
                "rate": "mutation rate",
            }
            for key, label in labels.items():
                rest.plot(numbers, [each[key] for each in genes], label=label)
            rest.set(xlabel="generation", ylim=(0, None))
            rest.legend(fontsize=8)
