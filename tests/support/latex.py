"""Compiles a table as its user would."""

import re
import subprocess

from tests.support.requirements import find_program

ONE_COLUMN, TWO_COLUMNS = r"\documentclass{article}", r"\documentclass[twocolumn,12pt]{article}"


def compiled(table, folder, preamble=ONE_COLUMN):
    """The words on the pages, from a document with only the packages that the table's first line names."""
    packages = table.partition("\n")[0].removeprefix("% Needs ")
    document = f"{preamble}\n{packages}\n\\begin{{document}}\nText.\n\n{table}\nText.\n\\end{{document}}\n"
    (folder / "paper.tex").write_text(document, "utf-8")
    command = [find_program("pdflatex"), "-interaction=nonstopmode", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, timeout=120)
    log = (folder / "paper.log").read_text("latin-1")
    assert re.findall(r"(?m)^(?:!|Overfull|Missing character|LaTeX Warning).*", log) == []
    assert done.returncode == 0
    # Words that run off the page are left out of this.
    command = [find_program("pdftotext"), "-layout", "-enc", "UTF-8", "paper.pdf", "-"]
    return subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout.decode()
