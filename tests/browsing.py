"""A member who reads pages and presses their buttons, with no script."""

from dataclasses import dataclass, field
from html.parser import HTMLParser

from django.test import Client

from annotation.models import Membership, User


@dataclass
class Button:
    action: str
    method: str
    fields: dict
    own: dict
    label: str = ""


@dataclass
class _Form:
    action: str
    method: str
    fields: dict = field(default_factory=dict)


class _Buttons(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.path, self.found, self.form, self.inside = path, [], None, None

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        name, value = given.get("name"), given.get("value") or ""
        if tag == "form":
            self.form = _Form(given.get("action", self.path), given.get("method", "get"))
        elif self.form is None or "disabled" in given:
            return
        elif tag == "input" and name:
            if given.get("type") == "checkbox":
                value = value or "on"
            if given.get("type") not in ("checkbox", "radio", "file") or "checked" in given:
                self.form.fields.setdefault(name, []).append(value)
        elif tag in ("textarea", "select"):
            self.inside = tag, name
        elif tag == "option" and self.inside:
            if "selected" in given or self.inside[1] not in self.form.fields:
                self.form.fields[self.inside[1]] = [value]
        elif tag == "button" and given.get("type") != "button":
            action = given.get("formaction", self.form.action)
            own = {name: value} if name else {}
            self.found.append(Button(action, self.form.method, self.form.fields, own))
            self.inside = tag, name

    def handle_data(self, text):
        if self.inside and self.inside[0] == "button":
            self.found[-1].label += text
        elif self.inside and self.inside[0] == "textarea":
            self.form.fields[self.inside[1]] = [text.removeprefix("\n")]

    def handle_endtag(self, tag):
        if tag == "form":
            self.form = None
        elif self.inside and tag == self.inside[0]:
            self.inside = None


class Member:
    def __init__(self, collection, role):
        self.user = User.objects.create_user(f"a {role.label}")
        Membership.objects.create(collection=collection, user=self.user, role=role)
        self.client = Client()
        self.client.force_login(self.user)
        self.last = None  # The last form that was sent, as it was sent.

    def read(self, path):
        return self.client.get(path, follow=True).text

    def buttons(self, path, label=""):
        """Those whose label starts with `label`."""
        return self.buttons_in(self.client.get(path, follow=True), label, path)

    def buttons_in(self, reply, label="", path=""):
        parser = _Buttons(path)
        parser.feed(reply.text)
        return [button for button in parser.found if button.label.startswith(label)]

    def send(self, button, **typed):
        send, data = getattr(self.client, button.method), button.fields | button.own | typed
        self.last = lambda: send(button.action, data)
        reply = self.last()
        if "Location" in reply:
            reply = self.client.get(reply["Location"], follow=True)
        assert reply.status_code == 200, reply.text
        return reply

    def press(self, path, label, **typed):
        """The reply, or None if the page has no such button."""
        return next((self.send(button, **typed) for button in self.buttons(path, label)), None)
