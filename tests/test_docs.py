import ast
import re
import shutil
from dataclasses import fields
from importlib.util import resolve_name
from pathlib import Path

import pytest
from helpers import CONNECT_FOUR

import gpfeatures
from gpfeatures.experiments.design import Plan
from gpfeatures.experiments.settings import Settings
from gpfeatures.experiments.tables.settings import TableSettings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


@pytest.mark.parametrize("page", ["deap.md", "clusters.md", "tables.md", "operators.md"])
def test_python_examples_run(page):
    names = {}
    exec("\n".join(blocks(page, "python")), names)
    assert names.keys() & {"model", "squares"}


@pytest.mark.parametrize("page", ["../README.md", "problems.md", "tables.md"])
def test_shell_examples_run_on_small_budgets(cli, page):
    shutil.copy(CONNECT_FOUR, ".")
    Path("FOLDER").mkdir()
    for name in ("table", "robots", "new", "FOLDER/vote"):
        rows = (f"{i % 3},{i % 2},{i % 2}\n" for i in range(30))
        Path(f"{name}.csv").write_text("a,wanted,class\n" + "".join(rows))
    few = "--workers 1 --games 100 --set test_games=2 curve_games=2"
    small = {
        "evolve": few,
        "compare": f"--seeds 1 {few}",
        "match": "--games 2",
        "check": "--games 2",
    }
    if page == "tables.md":
        small = {"compare": "--seeds 1 --set steps=1", "run": "--seeds 1 --set tables=['vote']"}
    commands = re.findall(r"(?m)(?:^|bin/)gpfeatures ([^#\n]+)", "".join(blocks(page, "sh")))
    assert len(commands) >= 3
    for words in map(str.split, commands):
        result = cli(*words, *small.get(words[0], "").split(), stdin="quit")
        assert result.status == 0, result.err


def test_the_example_recipe_runs():
    Path("example.toml").write_text(blocks("settings.md", "toml")[0])
    result = gpfeatures.run(
        "example.toml", games=500, seeds=1, test_games=2, cross_games=2, workers=1
    )
    assert len(result.methods) == 4


def test_every_setting_is_documented_as_it_is():
    page = (ROOT / "docs" / "settings.md").read_text()
    for name, field in (
        TableSettings.model_fields | Settings.model_fields | Plan.model_fields
    ).items():
        assert re.search(rf"\| `{name}` \|.*\| {re.escape(field.description)} \|", page), name


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text()):
        assert (page.parent / target).exists(), target


def imported(path):
    """Every module or name that a file imports, in full."""
    package = ".".join(path.relative_to(ROOT).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{each.name}" for each in node.names)


def test_imports_point_down_and_never_at_a_game():
    table = (ROOT / "docs/concepts.md").read_text().split("## Layers")[1]
    layers = re.findall(r"^\| `(\w+)`", table, re.MULTILINE)
    core = ROOT / "gpfeatures"
    assert set(layers) == {path.parent.name for path in core.glob("*/__init__.py")}
    ranks = {name: rank for rank, name in enumerate(layers)}
    ranks |= dict.fromkeys(["__init__", "__main__", "api", "table_api"], 0)
    ranks |= dict.fromkeys(["compiling", "errors", "files", "options", "plugins"], len(layers))
    homes = {
        path: path.relative_to(core).parts[0].removesuffix(".py") for path in core.rglob("*.py")
    }
    homes |= dict.fromkeys((ROOT / "problems").rglob("*.py"), "problem")
    for path, home in homes.items():
        for name in imported(path):
            if name.startswith("gpfeatures."):
                assert ranks.get(name.split(".")[1], -1) >= ranks[home], f"{path} imports {name}"


def test_every_part_of_the_contract_is_documented():
    page = (ROOT / "docs" / "problems.md").read_text()
    assert [each.name for each in fields(gpfeatures.Problem) if f"`{each.name}" not in page] == []
