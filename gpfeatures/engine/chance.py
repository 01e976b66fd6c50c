"""Seeded random numbers (SplitMix64), as separate streams for the dice and for other choices."""

import numpy as np

from gpfeatures.compiling import Ints, inlined

DICE, CHOICES = 0, 1
_STRIDE = np.uint64(0x9E3779B97F4A7C15)


@inlined
def scrambled(value: int | np.uint64) -> np.uint64:
    word = np.uint64(value)
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@inlined
def reseed(seeds: Ints, stream: int, seed: int, game: int) -> None:
    """Start a stream that depends on the seed and the game's number, and nothing else."""
    seeds[stream] = scrambled(scrambled(seed) + np.uint64(2 * game + stream))


@inlined
def below(seeds: Ints, stream: int, count: int) -> int:
    seeds[stream] += _STRIDE
    return np.int64(scrambled(seeds[stream]) >> np.uint64(32)) * count >> 32  # type: ignore[return-value]
