"""Reads the commands and files of a guide."""

from markdown_it import MarkdownIt

from tests.support.requirements import ROOT


def steps_of(guide, folder):
    """Its commands, but for the installing, which `.ci/run` checks. Its named files are saved on the way."""
    for block in MarkdownIt().parse((ROOT / f"docs/guides/{guide}.md").read_text()):
        if block.type != "fence":
            continue
        if name := block.info.partition(" ")[2]:
            (folder / name).write_text(block.content)
        else:
            yield from (line for line in block.content.splitlines() if not line.startswith("pip install"))
