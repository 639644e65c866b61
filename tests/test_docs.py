"""The manual keeps up with the product."""

import re

import typer.main

from roadboard.client import credentials
from roadboard.model_catalog import MODELS
from roadboard_cli.main import app
from roadboard_models.training.recipes import RECIPES
from roadboard_server.challenges.config import ChallengeConfig, SplitConfig, read_config
from roadboard_server.settings import ENV_PREFIX, Settings
from tests.support.requirements import ROOT

PAGES = {path: path.read_text() for path in (*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"))}


def page(name):
    return PAGES[ROOT / "docs" / f"{name}.md"]


def commands(group, prefix="roadboard"):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix} {name}")
        else:
            yield f"{prefix} {name}", command


def test_every_command_and_option_is_documented():
    for name, command in commands(typer.main.get_command(app)):
        usages = re.findall(rf"`{name}(?: [^`]*)?`", page("commands"))
        options = {p.opts[0] for p in command.params if p.opts[0].startswith("--") and not p.hidden}
        assert usages, name
        assert options <= set(re.findall(r"--[\w-]+", " ".join(usages))), name


def test_every_setting_and_key_is_documented():
    variables = {f"{ENV_PREFIX}{name.upper()}" for name in Settings.model_fields}
    variables |= {credentials.URL_VARIABLE, credentials.TOKEN_VARIABLE}
    for text in (page("settings"), "".join(PAGES.values())):
        assert set(re.findall(rf"{ENV_PREFIX}\w+", text)) == variables
    keys = [f"`{key}" for key in ChallengeConfig.model_fields]
    keys += [f"`splits.NAME.{key}`" for key in SplitConfig.model_fields]
    assert [key for key in keys if key not in page("challenges")] == []


def test_every_model_is_in_its_table():
    assert [
        name for name, model in MODELS.items() if f"| {model.title} | `{name}` |" not in page("models")
    ] == []
    assert [name for name in RECIPES if f"| `{name}` |" not in page("training")] == []


def test_links_lead_somewhere():
    for path, text in PAGES.items():
        for target, anchor in re.findall(r"\]\(([^)#:]*)#?([\w-]*)\)", text):
            linked = (path.parent / target).resolve() if target else path
            headings = re.findall(r"(?m)^#+ (.*)", PAGES.get(linked, ""))
            anchors = [
                "",
                *(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings),
            ]
            assert linked.exists(), (path.name, target)
            assert anchor in anchors, (path.name, target, anchor)


def test_the_example_challenges_are_valid():
    assert [read_config(path).slug for path in ROOT.glob("examples/*.toml")]
