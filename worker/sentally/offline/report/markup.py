"""Builds the parts that the pages share. A page runs no script and loads nothing."""

import html
from collections.abc import Iterable, Sequence
from pathlib import Path
from string import Template

from sentally.terminal import printable

_FOLDER = Path(__file__).parent


def document(title: str, body: str) -> str:
    """Returns a whole page. `body` is HTML already."""
    frame, style = ((_FOLDER / name).read_text(encoding="utf-8") for name in ("page.html", "page.css"))
    return Template(frame).substitute(title=text(title), style=style, body=body)


def text(written: str) -> str:
    """Escapes text for HTML. Every string that a user could have written must pass through here."""
    return html.escape(printable(written))


def section(title: str, *parts: str) -> str:
    return f"<section><h2>{text(title)}</h2>{''.join(parts)}</section>\n"


def columns(*parts: str) -> str:
    return f'<div class="columns">{"".join(parts)}</div>\n'


def note(written: str) -> str:
    return f"<small>{text(written)}</small>"


def figures(headlines: Iterable[tuple[str, str, str]]) -> str:
    """Takes each figure's name, its value and a remark."""
    cards = (
        f'<div class="figure">{text(name)}<b>{text(value)}</b>{note(rest)}</div>' for name, value, rest in headlines
    )
    return f'<div class="figures">{"".join(cards)}</div>\n'


def table(rows: Sequence[Sequence[str]]) -> str:
    """Takes plain text, with the header as the first row."""
    return html_table([list(map(text, row)) for row in rows])


def html_table(rows: Sequence[Sequence[str]]) -> str:
    """Takes cells that are HTML already, with the header as the first row."""
    header = "".join(f"<th>{cell}</th>" for cell in rows[0])
    body = "".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>" for row in rows[1:])
    return f'<div class="table"><table><thead><tr>{header}</tr></thead><tbody>{body}</tbody></table></div>'
