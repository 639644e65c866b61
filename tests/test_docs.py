"""The manual keeps up with the product."""

import re

import pytest

from docs.generate import api, commands
from roadboard.client import credentials
from roadboard.model_catalog import MODELS
from roadboard.tracks import registry
from roadboard.tracks.base import Setting
from roadboard_models.training.recipes import RECIPES
from roadboard_server.challenges.config import ChallengeConfig, SplitConfig, read_config
from roadboard_server.settings import ENV_PREFIX, ProviderSettings, Settings
from tests.support.requirements import ROOT

PAGES = {path: path.read_text() for path in (*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"))}


def page(name):
    return PAGES[ROOT / "docs" / f"{name}.md"]


@pytest.mark.parametrize(("name", "generator"), [("commands", commands), ("api", api)])
def test_the_generated_reference_is_up_to_date(name, generator):
    assert page(name) == generator.page(), f"docs/{name}.md is out of date. Run `make docs`."


def test_an_installed_plug_in_stays_out_of_the_command_reference(monkeypatch):
    class PlugIn:
        name, import_formats, settings = "depth", ("kitti",), (Setting("max_depth", "In metres."),)

    with_plug_in = registry.installed_tracks() | {"depth": PlugIn()}
    monkeypatch.setattr(registry, "installed_tracks", lambda: with_plug_in)
    assert "--max-depth" in [each.opts[0] for each in dict(commands.all_commands())["import"].params]
    assert commands.page() == page("commands")


def test_every_command_argument_and_option_has_a_help_text():
    unexplained = [
        (name, each.name)
        for name, command in commands.all_commands()
        for each in (command, *commands.shown_parameters(command))
        if not each.help
    ]
    assert unexplained == []


def test_every_setting_and_key_is_documented():
    variables = {f"{ENV_PREFIX}{name.upper()}" for name in Settings.model_fields if name != "sign_in"}
    variables |= {f"{ENV_PREFIX}SIGN_IN__NAME__{name.upper()}" for name in ProviderSettings.model_fields}
    variables |= {credentials.URL_VARIABLE, credentials.TOKEN_VARIABLE}
    for text in (page("settings"), "".join(PAGES.values())):
        assert (
            set(re.findall(rf"{ENV_PREFIX}\w+", re.sub(r"SIGN_IN__\w+__", "SIGN_IN__NAME__", text)))
            == variables
        )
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
        for target, anchor in re.findall(r"\]\(([^)#:]*)#?([\w-]*)\)", re.sub("`.*?`", "", text)):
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
