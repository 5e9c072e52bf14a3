"""The page is built as a tree, whose writer escapes every text and attribute."""

from xml.etree.ElementTree import Element

Content = Element | str | None


def tag(name: str, *content: Content, **attributes: object) -> Element:
    """`name` may end in classes, as in "p.note". None is left out, and "_" in a key is "-"."""
    name, *classes = name.split(".")
    given = {"class": " ".join(classes) or None, **attributes}
    element = Element(
        name, {key.replace("_", "-"): _written(v) for key, v in given.items() if v is not None}
    )
    for part in content:
        if isinstance(part, Element):
            element.append(part)
        elif part and len(element):
            element[-1].tail = (element[-1].tail or "") + part
        elif part:
            element.text = (element.text or "") + part
    return element


def _written(value: object) -> str:
    return str(round(value, 3) if isinstance(value, float) else value)
