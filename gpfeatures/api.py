"""The public names."""

from gpfeatures.engine.least_squares import lms
from gpfeatures.errors import DivergenceError, InputError, ProblemError
from gpfeatures.experiments.comparing import compare
from gpfeatures.experiments.evolving import evolve
from gpfeatures.experiments.exporting import export
from gpfeatures.experiments.folder import load_logbook
from gpfeatures.experiments.listing import moves
from gpfeatures.experiments.matching import check, match
from gpfeatures.experiments.running import resume, run
from gpfeatures.experiments.showing import show
from gpfeatures.experiments.terminal import play
from gpfeatures.experiments.toolkit import make_toolbox, primitive_set
from gpfeatures.features.custom import register_operator
from gpfeatures.features.trees import combine, constant
from gpfeatures.model.model import Model
from gpfeatures.model.storage import load_model, save_model
from gpfeatures.parallel import WorkerError, worker_map
from gpfeatures.problem.bits import mark
from gpfeatures.problem.contract import PLAYING, Baseline, Cell, Problem
from gpfeatures.strategies.ia import IncrementalAddition
from gpfeatures.strategies.novelty import grown
from gpfeatures.strategies.proposers import Context
from gpfeatures.strategies.strategy import Step, Strategy, Turn

__all__ = [
    "PLAYING",
    "Baseline",
    "Cell",
    "Context",
    "DivergenceError",
    "IncrementalAddition",
    "InputError",
    "Model",
    "Problem",
    "ProblemError",
    "Step",
    "Strategy",
    "Turn",
    "WorkerError",
    "check",
    "combine",
    "compare",
    "constant",
    "evolve",
    "export",
    "grown",
    "lms",
    "load_logbook",
    "load_model",
    "make_toolbox",
    "mark",
    "match",
    "moves",
    "play",
    "primitive_set",
    "register_operator",
    "resume",
    "run",
    "save_model",
    "show",
    "worker_map",
]
