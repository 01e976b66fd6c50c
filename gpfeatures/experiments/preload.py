"""Imported by each worker as it starts, so that its first task does not wait for numba."""

from numba.core.registry import cpu_target

import gpfeatures.experiments.evolution  # noqa: F401

cpu_target.target_context.refresh()
