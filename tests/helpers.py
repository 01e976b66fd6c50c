import sys
from collections import deque
from pathlib import Path

from gpfeatures.experiments.evolution import Evolution, State, sized
from gpfeatures.experiments.settings import prepare

EXAMPLES = Path(__file__).parents[1] / "docs" / "examples"
CONNECT_FOUR = str(EXAMPLES / "connect_four.py")
COMMAND = [sys.executable, "-m", "gpfeatures"]
QUICK = {"curve_games": 2, "test_games": 2}


def evolved(problem, map=map, **settings):
    """The last state of a run that writes no folder and no report."""
    setup = sized(prepare({"problem": problem, **QUICK, **settings}), 0)
    return deque(Evolution(setup, map).run(State(setup.first_model())), maxlen=1)[0]
