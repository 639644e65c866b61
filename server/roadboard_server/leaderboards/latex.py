"""Rows of a board as a LaTeX table."""

from collections.abc import Sequence

from roadboard.metrics.metric import Metric, units_note
from roadboard_server.leaderboards.entries import BoardEntry

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def latex_table(
    title: str, columns: Sequence[Metric], entries: Sequence[BoardEntry], protocol: dict[str, str]
) -> str:
    """With the best of the given rows in bold. It needs the booktabs package."""
    shown = [columns[0], *(metric for metric in columns[1:] if not metric.is_part)]
    has_intervals = any(entry.interval for entry in entries)
    heading = ["Rank", "Method", "Team"]
    rows = [
        [
            str(entry.rank or "--"),
            _text(entry.method),
            _text(entry.team or ("baseline" if entry.baseline else "anonymous")),
        ]
        for entry in entries
    ]
    for metric in shown:
        heading.append(
            _text(metric.heading) + (r" $\uparrow$" if metric.higher_is_better else r" $\downarrow$")
        )
        scores = [entry.metrics[metric.name] for entry in entries]
        ranked = [entry.metrics[metric.name] for entry in entries if not entry.unranked_for]
        best = (max if metric.higher_is_better else min)(
            (each for each in ranked if each is not None), default=None
        )
        for row, score in zip(rows, scores, strict=True):
            text = metric.format(score)
            row.append(rf"\textbf{{{text}}}" if score is not None and score == best else text)
    if has_intervals:
        heading.insert(4, r"95\% interval")
        for row, entry in zip(rows, entries, strict=True):
            row.insert(4, _interval(columns[0], entry.interval) if entry.interval else "")
    facts = " ".join(f"{label}: {text}." for label, text in protocol.items())
    units = "Scores in %." if all(metric.unit == "%" for metric in shown) else units_note(shown)
    lines = [
        r"% Needs \usepackage{booktabs}",
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{_text(f'{title}. {units} {facts}')}}}",
        rf"\begin{{tabular}}{{rll{'r' * (len(heading) - 3)}}}",
        r"\toprule",
        " & ".join(heading) + r" \\",
        r"\midrule",
        *(" & ".join(row) + r" \\" for row in rows),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _interval(metric: Metric, interval: Sequence[float]) -> str:
    """A dash next to a minus sign could not be read."""
    return metric.format_interval(interval) if interval[0] < 0 else "--".join(map(metric.format, interval))


def _text(text: str) -> str:
    return " ".join(text.split()).translate(_ESCAPES)
