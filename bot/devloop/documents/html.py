"""Writes HTML that holds other people's text, and reads it back."""

from functools import cache
from importlib.resources import files

import nh3
from jinja2 import Environment, PackageLoader, StrictUndefined
from lxml import etree
from markupsafe import Markup

from devloop.documents.text import is_too_deep, markdown_parser, spans, visible

Element = etree._Element


def render(template: str, /, **values: object) -> bytes:
    return _environment().get_template(template).render(values).encode()


def asset(name: str) -> str:
    return (files(__package__) / "templates" / name).read_text(encoding="utf-8")


def parse(page: bytes) -> Element:
    root = etree.fromstring(page, etree.HTMLParser(encoding="utf-8", huge_tree=True))
    return etree.Element("html") if root is None else root


def texts(element: Element) -> list[str]:
    """Returns what an element says, whatever the tags and the indentation between them."""
    return [text for raw in element.itertext() if (text := raw.strip())]


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: visible(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(prose=_prose, inline=_inline)
    return environment


def _inline(text: str) -> Markup:
    return Markup().join(
        Markup("<code>{}</code>").format(piece) if is_code else piece for piece, is_code in spans(text)
    )


def _prose(markdown: str) -> Markup:
    """Renders Markdown as safe HTML. An image stays a link, so that opening a page asks nothing of another server."""
    parser = markdown_parser().disable("image")
    tokens = parser.parse(visible(markdown))
    if is_too_deep(tokens):
        return Markup("<pre>{}</pre>").format(visible(markdown))
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):
            token.tag = "h4"  # below the section that holds it
    unsafe = parser.renderer.render(tokens, parser.options, {})
    return Markup(nh3.clean(unsafe, url_schemes={"http", "https", "mailto"}, url_relative="deny"))
