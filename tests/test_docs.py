import ast
import re
from pathlib import Path

import pytest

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


def test_imports_point_down_and_never_at_a_game():
    layers = re.findall(
        r"^\| `(\w+)`", (ROOT / "docs/concepts.md").read_text().split("## Layers")[1], re.MULTILINE
    )
    for rank, layer in enumerate(layers):
        for path in (ROOT / "gpfeatures" / layer).rglob("*.py"):
            modules = [
                n.module or ""
                for n in ast.walk(ast.parse(path.read_text()))
                if isinstance(n, ast.ImportFrom)
            ]
            used = {module.split(".")[1] for module in modules if module.startswith("gpfeatures.")}
            assert not used & {*layers[:rank], "problems"}, path
    assert len(layers) == 9
