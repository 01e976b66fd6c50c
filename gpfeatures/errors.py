"""Errors that a user can mend. The command line prints them and exits 2."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the cause and the remedy."""


class ProblemError(InputError):
    """A problem plug-in broke a promise of the contract."""


class DivergenceError(InputError):
    """Training drove the weights out of range."""


def unknown(kind: str, name: str, known: Iterable[str], also: str = "") -> InputError:
    """The error for a name that is not among `known`, with the nearest one that is."""
    choices = sorted(known)
    nearest = get_close_matches(name.lower(), choices, n=1, cutoff=0.5)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    listing = f" Choose from {', '.join(choices)}{also}." if len(choices) <= 12 or not hint else ""
    return InputError(f"Unknown {kind} {name!r}.{hint}{listing}")
