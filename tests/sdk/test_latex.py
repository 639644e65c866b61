"""Any table compiles with pdflatex and booktabs alone, fits the page, and loses nothing."""

# ruff: noqa: RUF001

import random
import re
import string
import unicodedata

import pytest

from roadboard.metrics.metric import Metric
from roadboard.tables.columns import Column, score_column
from roadboard.tables.latex import latex_table
from tests.support.latex import ONE_COLUMN, TWO_COLUMNS, compiled

pytestmark = pytest.mark.slow
papers = pytest.mark.parametrize("preamble", [ONE_COLUMN, TWO_COLUMNS])
IOU = Metric.fraction("iou", "IoU", "")
READ_AS = {
    "β-VAE λ=0.1": "β-VAE λ=0.1",
    "Сеть Жук": "Set’ Zhuk",
    "深度": "[U+6DF1][U+5EA6]",
    "深层": "[U+6DF1][U+5C42]",
    "서울 トラ": "seoul tora",
    "Go 🚀": "Go [rocket]",
    "Straße Ørsted": "Straße Ørsted",
    "Cafe\u0301 Müller": "Café Müller",
    "[1] first": "[1] first",
    "*star": "*star",
    "a--b---c !` ?`": "a--b---c !‘ ?‘",
    r"\input{x} 5% #1 $2 a&b <i|>": r"\input{x} 5% #1 $2 a&b <i|>",
    "ＦＵＬＬ ﬁt": "FULL fit",
    "Dom": "Dom",
    "Дом": "Dom (2)",
}


def table_of(names, groups=("",), metrics=1, caption="Results."):
    figures = [
        score_column(IOU, [(1000 * column + row) / 10_000 for row in range(len(names))], group)
        for column, group in enumerate(each for each in groups for _ in range(metrics))
    ]
    return latex_table([Column("Method", names, is_text=True)], figures, caption)


@papers
def test_names_stay_recognisable(tmp_path, preamble):
    table = table_of(list(READ_AS), ["Νύχτα & 夜"], caption=" ".join(READ_AS))
    text = unicodedata.normalize("NFC", compiled(table, tmp_path, preamble)).partition("Method")[2]
    lines = ["".join(line.split()) for line in text.splitlines()]
    for row, read in enumerate(READ_AS.values()):
        assert f"{read.replace(' ', '')}{row / 100:.2f}" in lines
    assert "% 深度" in table


@papers
def test_any_text_compiles(tmp_path, preamble):
    generator = random.Random(0)
    blocks = [*range(0x530), *range(0x1E00, 0x2200), *range(0x3000, 0x3100), *range(0xFB00, 0xFB10)]
    every = "".join(map(chr, [*blocks, *generator.choices(range(0x20000), k=300)]))
    names = [every[start : start + 10] for start in range(0, len(every), 10)]
    names += ["".join(generator.choices(string.punctuation + " ", k=40)) for _ in range(40)]
    names += ["W" * 120, "W" * 5000, "深" * 120, "🇩🇪" * 60, "x" + "\u0301" * 100, "[" * 100, "\u200d"]
    table = table_of(names, ["W" * 300, "[*"], caption="W" * 300 + string.punctuation + every)
    assert compiled(table, tmp_path, preamble).count("IoU") >= 2


@pytest.mark.parametrize("preamble", [ONE_COLUMN, TWO_COLUMNS, ONE_COLUMN + r"\usepackage{graphicx}"])
def test_many_data_sets_keep_every_figure(tmp_path, preamble):
    table = table_of(["First", "Second"], [f"Set{number}" for number in range(12)], metrics=7)
    text = compiled(table, tmp_path, preamble)
    assert sorted(map(float, re.findall(r"\d+\.\d\d", text))) == pytest.approx(
        [10 * column + row / 100 for column in range(84) for row in range(2)]
    )
    assert re.findall(r"Set(\d+)", text) == list(map(str, range(12)))


@papers
@pytest.mark.parametrize("count", [0, 30, 56, 3000])
def test_a_long_table_keeps_every_row(tmp_path, preamble, count):
    names = [f"Net{row}" + " with a very long name indeed" * 2 * (row % 50 == 49) for row in range(count)]
    text = compiled(table_of(names), tmp_path, preamble)
    assert re.findall(r"Net(\d+)", text) == list(map(str, range(count)))
    assert text.count("Results.") == 1


def test_a_name_may_be_wrapped_before_a_space_and_a_bracket(tmp_path):
    names = [
        f"{'x' * length}深度 {rest}" for length in range(20) for rest in ("学习网络模型", "*starred model")
    ]
    assert compiled(table_of(names), tmp_path).count("[U+578B]") == 20
