"""HTML as a tree, whose serialiser escapes every text and attribute."""

import base64
from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element

MAX_NAME_LENGTH, MAX_TEXT_LENGTH = 60, 400
Content = Element | str


def legible(text: str, limit: int = MAX_TEXT_LENGTH) -> str:
    """Short, and without control characters or a file name's lone surrogates, which XML and UTF-8 refuse."""
    shown = text if len(text) <= limit else text[: limit - 1] + "…"
    return "".join(each if each.isprintable() else " " for each in shown)


def tag(name: str, /, *contents: Content, **attributes: str) -> Element:
    """An attribute's trailing underscore is dropped, for `class_`."""
    element = Element(name, {key.rstrip("_"): value for key, value in attributes.items()})
    for content in contents:
        if isinstance(content, Element):
            element.append(content)
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + legible(content)
        else:
            element.text = (element.text or "") + legible(content)
    return element


def table(caption: str, headings: Sequence[str], rows: Iterable[Sequence[Content]]) -> Element:
    """The first cell of each row is its heading."""
    head = tag("tr", *(tag("th", heading, scope="col") for heading in headings))
    body = (
        tag("tr", tag("th", first, scope="row"), *(tag("td", "–" if cell == "" else cell) for cell in rest))
        for first, *rest in rows
    )
    return tag("div", tag("table", tag("caption", caption), tag("thead", head), tag("tbody", *body)), class_="wide")


def data_url(media_type: str, contents: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(contents).decode()}"
