"""Imported on each host before its workers fork, so that no first task waits for numba."""

from numba.core.registry import cpu_target

import gpfeatures.experiments.evolution  # noqa: F401

cpu_target.target_context.refresh()
