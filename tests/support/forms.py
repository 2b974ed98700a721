"""Fill in and submit a page's forms over plain HTTP, as a browser would."""

import html
import re
from html.parser import HTMLParser


class _Forms(HTMLParser):
    """Collect each form's attributes, the values that it would send, its fields' names and its buttons."""

    def __init__(self):
        super().__init__()
        self.forms, self._select, self._button = [], None, None

    def handle_starttag(self, tag, pairs):
        attributes = dict(pairs)
        name, kind = attributes.get("name"), attributes.get("type")
        if tag == "form":
            self.forms.append(attributes | {"values": [], "names": set(), "buttons": {}})
        elif tag == "button":
            self._button = [(name, attributes.get("value"))] if name else []
        elif tag == "option":
            values = self.forms[-1]["values"]
            if values[-1][0] != self._select:
                values.append((self._select, attributes["value"]))
            elif "selected" in attributes:
                values[-1] = (self._select, attributes["value"])
        elif tag in ("input", "select"):
            self._select = name
            self.forms[-1]["names"].add(name)
            if tag == "input" and kind != "file" and (kind != "checkbox" or "checked" in attributes):
                self.forms[-1]["values"].append((name, attributes.get("value", "on")))

    def handle_data(self, text):
        if self._button is not None:
            self.forms[-1]["buttons"][text.strip()], self._button = self._button, None


def _form(page, label):
    parser = _Forms()
    parser.feed(page.text)
    [form] = [form for form in parser.forms if label in form["buttons"]]
    return form


def values(page, label):
    """Return what the form of the button with this label holds."""
    return dict(_form(page, label)["values"])


def submit(client, page, label, changes=None):
    """Press a button, after changing some of its form's fields. A file is given as (name, content)."""
    form, changes = _form(page, label), changes or {}
    assert changes.keys() <= form["names"]
    sent = [(name, value) for name, value in form["values"] if name not in changes]
    sent += [*changes.items(), *form["buttons"][label]]
    if "enctype" not in form:
        return client.post(form["action"], data=dict(sent))
    parts = [(name, value if isinstance(value, tuple) else (None, value)) for name, value in sent]
    return client.post(form["action"], files=parts)


def words(page):
    """Return the text of a page's main part, on one line."""
    main = page.text.partition("<main")[2].partition(">")[2]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", main)).split())
