"""Backgammon as text: GNU Backgammon's Position ID, moves such as `24/18* 13/11(2)`, the board."""

import base64
import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from gpfeatures.problem.contract import Position

from .board import BAR, CHECKERS, DICE, OFF, from_counts, to_counts

Side = list[int]
Step = tuple[int, int, bool]  # from, to, and whether it hits
_WORDS = {"bar": BAR, "off": OFF}
_NAMES = {BAR: "bar", OFF: "off"}


def write(position: Position) -> str:
    own, other = to_counts(position)
    bits = "".join("1" * count + "0" for count in other + own)
    return base64.b64encode(int(bits[::-1], 2).to_bytes(10, "little")).decode()[:14]


def parse(text: str) -> Position:
    if not re.fullmatch(r"[A-Za-z0-9+/]{14}", text):
        raise ValueError("a Position ID is 14 letters, digits, + or /, as in 4HPwATDgc/ABMA")
    key = int.from_bytes(base64.b64decode(text + "=="), "little")
    counts = [len(run) for run in f"{key:080b}"[::-1].split("0")]
    other, own = counts[:BAR], counts[BAR : 2 * BAR]
    if len(counts) <= 2 * BAR or max(sum(own), sum(other)) > CHECKERS or any(counts[2 * BAR :]):
        raise ValueError("a side has more than 15 checkers")
    if not any(counts):
        raise ValueError("both sides have borne off all their checkers")
    for point in range(1, BAR):
        if own[point - 1] and other[24 - point]:
            raise ValueError(f"both sides stand on the mover's {point} point")
    return from_counts(own, other)


def _moved(own: Side, other: Side, source: int, target: int) -> tuple[Side, Side]:
    own, other = own.copy(), other.copy()
    own[source - 1] -= 1
    if target != OFF:
        own[target - 1] += 1
        if other[24 - target] == 1:
            other[24 - target], other[BAR - 1] = 0, other[BAR - 1] + 1
    return own, other


def _routes(
    own: Side, other: Side, dice: list[int], goal: tuple[Side, Side]
) -> Iterator[list[Step]]:
    """The ways in which these dice lead to a position that is known to be a legal result."""
    if (own, other) == goal:
        yield []
    elif dice:
        rearmost = max((point for point in range(1, BAR + 1) if own[point - 1]), default=0)
        for source in [BAR] if rearmost == BAR else range(rearmost, 0, -1):
            target = max(source - dice[0], OFF)
            bears_off = rearmost <= 6 and source in (dice[0], rearmost)
            allowed = other[24 - target] < 2 if target else bears_off
            if allowed and own[source - 1]:
                after = _moved(own, other, source, target)
                if all(sum(after[0][p:]) >= sum(goal[0][p:]) for p in range(target, source)):
                    step = (source, target, after[1] != other)
                    yield from ([step, *rest] for rest in _routes(*after, dice[1:], goal))


def name_move(before: Position, roll: int, after: Position) -> str:
    high, low = DICE[roll].tolist()
    orders = [[high] * 4] if high == low else [[high, low], [low, high]]
    goal = to_counts(after)[::-1]
    steps = next(route for dice in orders for route in _routes(*to_counts(before), dice, goal))
    paths: list[list[tuple[int, bool]]] = []  # one for each checker, with its hits
    for source, target, hits in sorted(steps, key=lambda step: -step[0]):
        path = next((path for path in paths if path[-1][0] == source), None)
        if path is None:
            paths.append([(source, False), (target, hits)])
        else:
            path[-1:] = [path[-1], (target, hits)] if path[-1][1] else [(target, hits)]
    hit = {point for path in paths for point, hits in path if hits}
    words = []
    for stops, count in Counter(tuple(point for point, _ in path) for path in paths).items():
        marked = (f"{_NAMES.get(p, p)}{'*' * (i > 0 and p in hit)}" for i, p in enumerate(stops))
        words.append("/".join(marked) + f"({count})" * (count > 1))
        hit -= set(stops[1:])
    return " ".join(words) or "pass"


def read_move(before: Position, roll: int, text: str) -> Position:
    """The position that a typed move would give, legal or not."""
    own, other = to_counts(before)
    hops: list[tuple[int, int]] = []
    for word in text.lower().replace("*", "").replace(",", " ").replace("-", "/").split():
        if not (found := re.fullmatch(r"((?:bar|\d\d?)(?:/(?:off|\d\d?))+)(?:\(([1-4])\))?", word)):
            raise ValueError("write moves as in 24/18 13/11, bar/22, 6/off or 8/4(2)")
        points = [_WORDS[p] if p in _WORDS else int(p) for p in found[1].split("/")]
        hops += list(pairwise(points)) * int(found[2] or 1)
    for source, target in sorted(hops, reverse=True):
        if not target < source <= BAR or not own[source - 1]:
            raise ValueError(f"no checker of yours can go from {source} to {target}")
        own, other = _moved(own, other, source, target)
    return from_counts(other, own)


def draw(position: Position) -> str:
    own, other = to_counts(position)

    def cell(point: int, height: int) -> str:
        count, mark = max((own[point - 1], "X"), (other[24 - point], "O"))
        return str(count) if height == 4 and count > 5 else mark if count > height else " "

    def row(texts: list[str]) -> str:
        cells = [f"{text:>3}" for text in texts]
        return "".join(cells[:6]) + " |" + "".join(cells[6:])

    top, bottom = range(13, 25), range(12, 0, -1)
    lines = [row([str(point) for point in top])]
    lines += [row([cell(point, height) for point in top]) for height in range(5)]
    lines += [row([cell(point, 4 - height) for point in bottom]) for height in range(-1, 5)]
    lines[6] = "-" * len(lines[0])
    lines.append(row([str(point) for point in bottom]))
    for mark, side in (("X, to move,", own), ("O", other)):
        lines.append(f"{mark} has {side[BAR - 1]} on the bar and {CHECKERS - sum(side)} off")
    return "\n".join(lines)
