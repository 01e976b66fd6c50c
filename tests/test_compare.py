import csv
import json
import os
import subprocess
import tomllib
from pathlib import Path

import numpy as np
import pytest
from helpers import COMMAND
from scipy import stats

import gpfeatures
from gpfeatures.experiments.comparison import pair_results
from gpfeatures.experiments.design import design_comparison
from gpfeatures.experiments.recipes import read_recipe, shipped_recipes
from gpfeatures.experiments.settings import prepare
from gpfeatures.experiments.statistics import difference_interval

SMALL = ["--games", 2000, "--set", "curve_games=20", "test_games=200", "cross_games=20"]
RECIPE = """\
# A comment
problem = "tictactoe"
method = "rgo"
games = 500
seeds = 1
test_games = 20

[sweep]
features = [2, 5]
"""


def test_compare_reports_the_same_on_any_workers(cli):
    one, two = (
        json.loads(
            cli(
                "compare",
                "tictactoe",
                "--methods",
                "rgo,ia:children=3,none",
                "--seeds",
                3,
                "--workers",
                n,
                "--out",
                n,
                "--json",
                *SMALL,
            ).out
        )
        for n in (1, 2)
    )
    assert one | {"out": ""} == two | {"out": ""}
    equity = {method["name"]: method["equity"] for method in one["methods"]}
    assert list(equity) == ["rgo", "ia:children=3", "none"]
    for pair in one["pairs"]:
        assert pair["difference"] == pytest.approx(equity[pair["a"]] - equity[pair["b"]])
        assert pair["low"] < pair["difference"] < pair["high"]
    runs = list(csv.DictReader(Path("1/runs.csv").read_text().splitlines()))
    assert [run["games"] for run in runs] == ["2000"] * 9
    for name in ("curves_games", "curves_cpu_seconds", "final"):
        assert Path(f"1/{name}.png").stat().st_size and Path(f"1/{name}.svg").stat().st_size


def test_a_method_against_itself_has_independent_seeds_and_names_stay_text():
    methods = [{"name": "=<b>$x^$", "method": "none"}] * 2
    result = gpfeatures.compare(
        "tictactoe", methods=methods, seeds=2, seconds=0.05, test_games=200, workers=1
    )
    models = {path.read_text() for path in Path(result.out).glob("*/*/model.json")}
    assert len(models) == 4
    assert "<b>$" not in Path(result.out, "report.html").read_text()
    assert "\n'=<b>" in Path(result.out, "methods.csv").read_text()


def test_intervals_allow_for_the_number_of_comparisons():
    rng = np.random.default_rng(0)
    equities = {name: rng.normal(0, scale, 8) for name, scale in zip("abc", (1, 2, 3), strict=True)}
    expected = stats.ttest_ind(equities["a"], equities["b"], equal_var=False).confidence_interval(
        1 - 0.05 / 3
    )
    first = pair_results(equities)[0]
    assert (first.low, first.high) == pytest.approx(expected)


def test_the_advice_on_seeds_would_mostly_settle_it():
    rng, noise = np.random.default_rng(0), np.array([-1.0, 1.0] * 3) * (5 / 6) ** 0.5
    verdict = pair_results({"a": noise + 0.8, "b": noise})[0].verdict
    seeds = 6 + int(verdict.removeprefix("cannot tell; about ").split()[0])
    found = [
        difference_interval(rng.normal(0.8, 1, seeds), rng.normal(0, 1, seeds)).clear_of_zero
        for _ in range(1_000)
    ]
    assert 0.75 < np.mean(found) < 0.87


def test_a_windows_recipe_sweeps_and_one_seed_gives_no_interval():
    Path("r.toml").write_text(RECIPE, encoding="utf-8-sig", newline="\r\n")
    result = gpfeatures.run("r.toml", workers=1)
    assert [(m.name, m.low) for m in result.methods] == [
        ("rgo:features=2", None),
        ("rgo:features=5", None),
    ]
    assert "One seed gives no interval" in Path(result.out, "report.html").read_text()
    assert gpfeatures.run(result.out, workers=1).methods == result.methods


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("sweep", "sweeps", "Did you mean 'sweep'"),
        ("problem", "probelm", "Did you mean 'problem'"),
        ("features", "feature", "Did you mean 'features'"),
        ("500", '"many"', "games=many"),
        ("[sweep]", "[[published]]\nsorce = 1\n[sweep]", "Did you mean 'source'"),
        ("500", "true", "games=True"),
        ("[2, 5]", "2", "sweep="),
        ('"rgo"', "rgo", "line 3"),
        ("500", "[" * 5_000, "nests too deeply"),
    ],
)
def test_a_bad_recipe_is_named_before_any_work(cli, old, new, message):
    Path("r.toml").write_text(RECIPE.replace(old, new))
    result = cli("run", "r.toml")
    assert result.status == 2
    assert message in result.err
    assert not Path("results").exists()


@pytest.mark.parametrize("name", sorted(shipped_recipes().keys() - {"uci"}))
def test_shipped_recipes_are_valid(name):
    recipe = {"opponent": "random"} | read_recipe(shipped_recipes()[name])
    assert design_comparison(recipe).setups if "seeds" in recipe else prepare(recipe).settings.games


def test_the_papers_figures_stand_beside_ours():
    result = gpfeatures.run(
        "paper-ia",
        seeds=2,
        generations=2,
        child_games=10,
        duel_games=4,
        test_games=20,
        curve_games=2,
        cross_games=2,
        base_games=10,
    )
    report = Path(result.out, "report.html").read_text()
    assert "Table 3-2</b> (mean +0.173)" in report
    assert "Table 3-3</b> (mean -0.049)" in report
    assert tomllib.loads(Path(result.out, "settings.toml").read_text())["generations"] == 2


def test_a_first_run_says_that_it_compiles_and_workers_compile_nothing(tmp_path):
    words = "compare tictactoe --methods guided,rgo,ia --seeds 2 --games 600 --workers 2"
    logged = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_DEBUG_CACHE": "1"}
    done = subprocess.run([*COMMAND, *words.split()], env=logged, capture_output=True, text=True)
    before, _, after = done.stderr.partition("runs to go")
    assert done.returncode == 0
    assert "Compiling" in before
    assert "data saved" in before
    assert "data loaded" in after
    assert "data saved" not in after


def test_duels_that_were_shrunk_to_fit_are_named():
    few = {"games": 500, "seeds": 1, "test_games": 2, "cross_games": 2, "workers": 1}
    (caveat,) = gpfeatures.compare("tictactoe", out="c", **few).caveats
    assert "child of ia" in caveat
    assert caveat in Path("c/report.html").read_text()
