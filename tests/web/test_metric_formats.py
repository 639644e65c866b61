"""The pages of a track whose metrics are in metres, and that draws no pictures."""

import re

import pytest

import roadboard
from roadboard_server.organizing.config_sync import apply_challenge
from tests.support.panoptic import write
from tests.support.plugins import depth_entry, depth_files, installed, write_files, write_package

CHALLENGE = b"""
slug = "depth"
title = "Depth"
combined = { splits = ["day", "night-in-town"] }
splits.day = { truth = "day", labels = "public" }
splits.night-in-town = { truth = "night-in-town" }
"""
API, PAGE = "/api/v1/challenges/depth", "/challenges/depth"


@pytest.fixture
def depth(world, tmp_path):
    with installed(write_package(tmp_path / "site", "plugin", "depth")):
        for split in ("day", "night-in-town"):
            labels = write_files(tmp_path / "labels" / split, depth_files(prefix=split))
            roadboard.import_labels("depth-maps", labels, tmp_path / split)
        apply_challenge(world.site, write(tmp_path / "depth.toml", CHALLENGE))
        yield


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_every_page_shows_an_error_in_metres(world, depth):
    team = world.person("a")
    team.do("POST", f"{API}/teams", name="Team", accept_rules=True)
    near, far, hidden = (
        team.submit(depth_entry(error, split), f"{API}/splits/{split}", method=f"Off by {error}")
        for split, error in (("day", 3.5), ("day", 12), ("night-in-town", 3.5))
    )
    world.score_all()
    comparison = f"/compare?entry={near}&entry={far}"
    urls = [f"{PAGE}/day", f"{PAGE}/combined", f"{PAGE}/day/submit", f"/submissions/{near}", comparison]
    pages = {url: world.page_for(team, url) for url in urls}
    for url, page in pages.items():
        assert re.search(r">3\.50\b", page), url
        assert "MAE (m)" in page, url
        assert not re.search(r"350\.0|Scores are percentages|hidden ground truth\.", page), url
    leaderboard = pages[f"{PAGE}/day"]
    assert all(
        words in leaderboard for words in ("<b>3.50 m</b>", "In percent: Delta 1.", "Lower is better.")
    )
    low, high = map(
        float, re.search(r"axis from </span><span>(.+?)<.* to </span><span>(.+?)<", leaderboard).groups()
    )
    assert 1 < low < 3.5 < 12 < high < 16
    assert ">-8.50<" in pages[comparison]
    assert "hidden ground truth." in world.page_for(team, f"/submissions/{hidden}")
