"""What parallel work costs and gains here: `python -m gpfeatures.runs.scaling`.

It needs two idle cores. Commands are timed whole, from their start to their report.
"""

import operator
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gpfeatures

_PAPER_IA = "evolve backgammon --method ia --set generations=35"
_COMPARE = "compare backgammon --methods rgo,ia,none --seeds 4 --games 100000"
_RGO = "evolve backgammon --method rgo --set curve_games=2 test_games=2"


def _seconds(words: str, workers: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "gpfeatures", *words.split(), "--workers", str(workers)]
        began = time.perf_counter()
        subprocess.run([*command, "--out", Path(folder, "run")], check=True, capture_output=True)
        return time.perf_counter() - began


def _task_milliseconds(tasks: int = 5_000) -> float:
    with gpfeatures.worker_map(2) as pool:
        list(pool(operator.neg, range(100)))
        began = time.perf_counter()
        list(pool(operator.neg, range(tasks)))
        return (time.perf_counter() - began) / tasks * 1e3


def main() -> None:
    _seconds(f"{_RGO} --games 100 --set divide=features", 1)  # compiles
    print(f"An empty task: {_task_milliseconds():.2f} ms", flush=True)
    for name, words in (("IA at the paper's size", _PAPER_IA), ("compare", _COMPARE)):
        one, two = _seconds(words, 1), _seconds(words, 2)
        print(f"{name}: {one:.1f} s on one worker, {two:.1f} s on two: {one / two:.2f}", flush=True)
    for features, games in ((100, 20_000), (10_000, 5_000)):
        words = f"{_RGO} --features {features} --games {games} --set shards=2"
        times = {by: _seconds(f"{words} divide={by}", 2) for by in ("games", "features")}
        listed = ", ".join(f"{seconds:.1f} s dividing {by}" for by, seconds in times.items())
        print(f"RGO, {features:,} features, {games:,} games: {listed}", flush=True)


if __name__ == "__main__":
    main()
