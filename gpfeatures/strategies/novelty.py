"""Telling new trees from constants, duplicates and overflows, by their values on examples."""

import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from gpfeatures.compiling import Array
from gpfeatures.errors import InputError
from gpfeatures.features.trees import MAX_STORED_NODES, Tree, fold, substitute, within_limits
from gpfeatures.model.model import Model
from gpfeatures.strategies.proposers import Context, Proposer

_PATIENCE = 500  # useless proposals in a row, after which a proposer has run dry


@dataclass(frozen=True)
class Proposal:
    tree: Tree
    phase: int | None
    activity: float


class Novelty:
    def __init__(self, context: Context) -> None:
        self.context = context
        structure, examples = context.model.structure, context.examples
        vocabulary = structure.vocabulary
        self.expanded, self.packed = dict(structure.expanded), not structure.numeric
        # A value has a row for each mirror image. Without numbers, eight examples share a byte.
        pack = (lambda holds: np.packbits(holds, axis=-1)) if self.packed else np.ascontiguousarray
        images = np.array([range(len(vocabulary.names)), *vocabulary.images])
        rows = [
            *pack(vocabulary.unpack(examples.rows).T),
            *([] if self.packed else examples.numbers.T),
        ]
        self.values = {f"x{i}": np.array([rows[j] for j in images[:, i]]) for i in range(len(rows))}
        self.masks: dict[int | None, Array] = {
            phase: pack(examples.phases == (-1 if phase is None else phase))
            for phase in ([None] if examples.phases[0] < 0 else range(len(vocabulary.phases)))
        }
        self.blank = np.zeros((len(images), len(rows[0])), np.uint8 if self.packed else bool)
        self.known: set[tuple[int | None, int]] = set()
        inputs = [self.values[f"x{i}"] for i in structure.inputs if i < len(rows)]
        for phase in self.masks:
            self.known |= {self._key(values, phase) for values in (self.blank, *inputs)}
        for feature in structure.features:
            values = self.values[feature.name] = self._evaluated(feature.tree)
            self.known |= {self._key(values, p) for p in self.masks if feature.phase in (p, None)}

    def _key(self, values: Array, phase: int | None) -> tuple[int | None, int]:
        """Equal for values that differ only by negation, scale, offset or mirror image."""
        mask = self.masks[phase]
        if self.packed:
            rows = [row & mask for both in (values, ~values) for row in both]
        else:
            moved = values[:, mask].astype(float)
            moved -= moved[:, :1]
            with np.errstate(all="ignore"):
                moved *= 1009 / (np.abs(moved).max(axis=1, keepdims=True, initial=0) + 1e-6)
                rows = [row for both in (moved, -moved) for row in both.round().astype(np.int16)]
        return phase, hash(frozenset(hash(row.tobytes()) for row in rows))

    def screened(self, trees: Iterable[Tree]) -> Iterator[Proposal]:
        """The new ones among `trees`, each for the phase of an example picked at random."""
        phases, failures = self.context.examples.phases, 0
        for tree in trees:
            phase = int(phases[random.randrange(len(phases))])
            values, place = self._evaluated(tree), None if phase < 0 else phase
            key, whole = self._key(values, place), substitute(tree, self.expanded)
            if within_limits(whole) and self.context.is_sound(whole) and key not in self.known:
                self.known.add(key)
                mask, failures = self.masks[place], 0
                if self.packed:
                    held = np.bitwise_count(values & mask).sum() / len(values)
                    activity = held / np.bitwise_count(mask).sum()
                else:
                    activity = np.square(values[:, mask], dtype=float).mean()
                yield Proposal(Tree(tree), place, float(activity))
            elif (failures := failures + 1) > _PATIENCE:
                return

    def _evaluated(self, tree: Any) -> Array:
        try:
            with np.errstate(all="ignore"):
                return np.broadcast_to(fold(tree, self.values.__getitem__), self.blank.shape)
        except (AttributeError, IndexError, KeyError, TypeError):
            raise InputError(
                f"The proposer gave {tree!r:.80}, which is not a tree on this problem's "
                "primitives. Build trees from `context.pset`."
            ) from None

    def make_operand(self, name: str, tree: Tree) -> None:
        """Let later proposals use one that was accepted under this name."""
        self.values[name] = self._evaluated(tree)
        self.expanded[name] = substitute(tree, self.expanded)
        self.context.pset.addTerminal(None, tree[0].ret, name)


def with_proposals(model: Model, proposals: Iterable[Proposal]) -> Model:
    chosen = list(proposals)
    return model.adding(
        [each.tree for each in chosen],
        [each.phase for each in chosen],
        [each.activity for each in chosen],
    )


def grown(context: Context, proposer: Proposer, count: int) -> Model:
    """The model with up to `count` new features, each of which may use the ones before it."""
    novelty, proposals = Novelty(context), []
    fresh = islice(novelty.screened(proposer(context)), count)
    room = MAX_STORED_NODES - sum(len(feature.tree) for feature in context.model.features)
    for number, proposal in enumerate(fresh, context.model.next_number):
        if (room := room - len(proposal.tree)) < 0:
            break
        novelty.make_operand(f"f{number}", proposal.tree)
        proposals.append(proposal)
    return with_proposals(context.model, proposals)
