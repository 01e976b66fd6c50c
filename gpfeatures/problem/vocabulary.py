"""The names that features are written in, whether they come from a game or not."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpfeatures.compiling import Bools, Floats, Ints
from gpfeatures.errors import ProblemError

MAX_SYMMETRIES = 48
_ROW_BITS = 256  # rows of observables are padded to whole vector registers


class Observed(NamedTuple):
    """The observables of many positions."""

    rows: Ints  # the Boolean ones, packed
    numbers: Floats
    phases: Ints

    def take(self, cases: Ints | slice) -> "Observed":
        return Observed(self.rows[cases], self.numbers[cases], self.phases[cases])


@dataclass(frozen=True)
class Vocabulary:
    """Observables are numbered in one sequence: the Boolean ones, then the numeric ones."""

    booleans: tuple[str, ...]
    bits: tuple[int, ...]  # where each Boolean observable lies in a packed row
    numbers: tuple[str, ...] = ()
    phases: tuple[str, ...] = ("all",)
    images: tuple[tuple[int, ...], ...] = ()  # each symmetry but the identity, as a permutation

    @cached_property
    def names(self) -> tuple[str, ...]:
        return self.booleans + self.numbers

    @cached_property
    def row_bits(self) -> int:
        return (max(self.bits, default=0) // _ROW_BITS + 1) * _ROW_BITS

    def pack(self, holds: Bools) -> Ints:
        """Rows of 64-bit words, from a column for each Boolean observable."""
        rows = np.zeros((len(holds), self.row_bits // 8), np.uint8)
        if self.bits == tuple(range(len(self.bits))):
            rows[:, : (len(self.bits) + 7) // 8] = np.packbits(holds, axis=1, bitorder="little")
        else:
            spread = np.zeros((len(holds), self.row_bits), bool)
            spread[:, self.bits] = holds
            rows[:] = np.packbits(spread, axis=1, bitorder="little")
        return rows.view(np.int64)

    def unpack(self, rows: Ints) -> Bools:
        """A column for each Boolean observable, from rows of 64-bit words."""
        bits = np.unpackbits(rows.view(np.uint8), axis=1, bitorder="little")
        return np.take(bits, self.bits, axis=1).view(np.bool_)


def all_symmetries(
    names: Sequence[str], renamings: Sequence[Mapping[str, str]]
) -> tuple[tuple[int, ...], ...]:
    """Every permutation of `names`, the identity aside, that combining the renamings gives."""
    index = {name: i for i, name in enumerate(names)}
    generators = [[index.get(each.get(name, name), -1) for name in names] for each in renamings]
    group = [tuple(range(len(names)))]
    if any(sorted(generator) != list(group[0]) for generator in generators):
        raise ProblemError("A symmetry must rename observables one to one. Check `symmetries`.")
    for known in group:
        for generator in generators:
            if (combined := tuple(generator[i] for i in known)) not in group:
                group.append(combined)
        if len(group) > MAX_SYMMETRIES:
            raise ProblemError(f"`symmetries` combine to over {MAX_SYMMETRIES}. Declare fewer.")
    return tuple(group[1:])
