"""Markdown with formulas: what is typed stays text, and no formula is costly."""

from html.parser import HTMLParser

import pytest
from latex2mathml import commands

from roadboard_web.formulas import mathml
from roadboard_web.prose import markdown

COMMANDS = sorted({each for each in vars(commands).values() if isinstance(each, str) and each[:1] == "\\"})


class Parsed(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(str(markup))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, text):
        self.text += text


@pytest.mark.parametrize(
    "text",
    ["Win $5 and $10.", "From $5-$10, or US$20/US$30.", "Either 5$ or 10$.", "A $ sign, and a $ more."],
)
def test_prices_stay_prose(text):
    assert markdown(text) == f"<p>{text}</p>\n"


def test_formulas_in_a_line_and_on_their_own():
    assert '<math display="inline"><mrow><msup><mi>β</mi><mn>2</mn>' in markdown(r"So $\beta^2$, say.")
    for text in ("$$\na\n- b\n$$", "So\n$$a - b$$\nholds."):
        assert 'display="block"' in markdown(text)
    assert markdown(r"$$\begin{aligned} a &= b \\ c &= d \end{aligned}$$").count("<mtr>") == 2
    assert markdown("$$a$$ and $$b$$").count("<math") == 2
    assert Parsed(markdown(r"$5\% x$")).text == "5%x\n"
    assert Parsed(markdown(r"$a<b$ `$c$` \$d\$")).text == "a<b $c$ $d$\n"


@pytest.mark.parametrize("latex", [r"\frac{a", "5% x", "x^", r"\left(", "x" * 2001, "{" * 999 + "}" * 999])
def test_what_cannot_be_set_is_shown_as_typed(latex):
    assert Parsed(markdown(f"${latex}$")).text.startswith(f"{latex} (not shown as a formula")


def test_no_command_lets_markup_through():
    attack = '"><b onclick=x>&lt;i&gt;&#x3C;u&#x3E;'
    for command in COMMANDS:
        for arguments in ("{%s}{y}{z}", "|%s|", "[%s]{y}"):
            parsed = Parsed(mathml(command + arguments % attack, is_block=False))
            if "math" in parsed.tags:
                assert all(tag.startswith("m") for tag in parsed.tags), command
                assert not parsed.attributes & {"href", "class", "style", "onclick"}, command
            else:
                assert parsed.tags == {"code", "span"}, command
    assert Parsed(mathml(r"\text{<b>}", is_block=False)).text == "<b>"


def test_no_nesting_makes_a_formula_swell():
    for command in COMMANDS:
        for shape in ("{%s}{a}{b}", "{a}{%s}{b}", "{_a}{_b}{%s}"):
            latex = "x"
            for _ in range(7):
                latex = command + shape % latex
            assert len(mathml(latex, is_block=True)) < 40 * len(latex), command
    doubling = r"\def\a#1{#1#1}" + r"\a{" * 12 + "x" + "}" * 12
    assert "not supported" in mathml(doubling, is_block=True)


def test_a_picture_from_elsewhere_becomes_a_link():
    for source in ("https://example.org/a.png", "//example.org/a.png", "HTTP://example.org/a.png"):
        assert markdown(f"![A <b>]({source})") == f'<p><a href="{source}">A &lt;b&gt;</a></p>\n'
    assert Parsed(markdown("![A](javascript:x) <img src=x> ![B](/api/v1/account)")).tags == {"p", "span"}


def test_a_wide_table_scrolls():
    assert markdown("|A|\n|-|\n|1|").startswith('<div class="scroll" tabindex="0"><table>')
