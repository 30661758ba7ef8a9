"""What an archived collection still takes, and its pages without the controls that it refuses.

One list serves both, so a new form needs to know nothing of archiving.
"""

from html import escape
from html.parser import HTMLParser
from itertools import accumulate
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from django.urls import Resolver404, ResolverMatch, resolve

# It still honours takedowns and withdrawals, its members can change, and downloads change nothing.
# In the API, the operations on one path share the name of any one of them.
OPEN_WHEN_ARCHIVED = {
    *("settings", "collection-archive", "collection-delete", "tracks-remove", "listener-withdraw"),
    *("people", "member-role", "member-remove", "invitation-cancel", "job-cancel", "cancel_job"),
    *("get_collection", "edit_collection", "preview_deletion", "delete_collection"),
    *("edit_track", "remove_track", "measure-tempos", "measure_tempos"),
    *("model-file", "model-scores", "model-evaluate", "campaign-try"),
}
#: Pages that are only a way to a refused form.
_DEAD_ENDS = {
    *("upload", "tagging", "track-replace", "tracks-recut", "release-new"),
    *("campaign-new", "campaign-edit", "pay-approve"),
}


class _Tag(NamedTuple):
    name: str
    attributes: dict[str, str | None]
    start: int
    end: int


def close_page(html: str, path: str) -> str:
    """The page at `path`, with refused buttons hidden and their forms' fields disabled."""
    parser, parts, done = _Closer(html, path), [], 0
    parser.feed(html)
    for start, (tag, attributes) in sorted(parser.changed.items()):
        pairs = (k if v is None else f'{k}="{escape(v)}"' for k, v in attributes.items())
        parts += [html[done:start], f"<{' '.join([tag.name, *pairs])}>"]
        done = tag.end
    return "".join([*parts, html[done:]])


class _Closer(HTMLParser):
    def __init__(self, html: str, path: str) -> None:
        super().__init__()
        self.changed: dict[int, tuple[_Tag, dict[str, str | None]]] = {}
        self._path = path
        self._lines = list(accumulate((len(line) + 1 for line in html.split("\n")), initial=0))
        self._form: _Tag | None = None
        self._fields: list[_Tag] = []
        self._works = False

    def handle_starttag(self, name: str, pairs: list[tuple[str, str | None]]) -> None:
        line, column = self.getpos()
        start, given = self._lines[line - 1] + column, dict(pairs)
        tag = _Tag(name, given, start, start + len(self.get_starttag_text() or ""))
        if "hx-post" in given and self._refuses(given["hx-post"]):
            del self._edit(tag)["hx-post"]
            if name == "button":
                self._edit(tag).update(hidden=None, disabled=None)
        if name == "a" and "button" in (given.get("class") or "").split():
            if (route := self._route(given.get("href"))) and route.url_name in _DEAD_ENDS:
                self._edit(tag)["hidden"] = None
        elif name == "form" and (given.get("method") or "").lower() == "post":
            self._form, self._fields, self._works = tag, [], False
        elif self._form and name in ("input", "select", "textarea"):
            self._fields.append(tag)
        elif self._form and name == "button" and given.get("type") != "button":
            if self._refuses(given.get("formaction") or self._form.attributes.get("action")):
                self._edit(tag).update(hidden=None, disabled=None)
            else:
                self._works = True

    def handle_endtag(self, name: str) -> None:
        if name == "form" and self._form:
            if not self._works:
                self._edit(self._form)["data-closed"] = None
                for field in self._fields:
                    self._edit(field)["disabled"] = None
            self._form = None

    def _edit(self, tag: _Tag) -> dict[str, str | None]:
        return self.changed.setdefault(tag.start, (tag, dict(tag.attributes)))[1]

    def _refuses(self, address: str | None) -> bool:
        route = self._route(address)
        return bool(route and "slug" in route.kwargs and route.url_name not in OPEN_WHEN_ARCHIVED)

    def _route(self, address: str | None) -> ResolverMatch | None:
        try:
            return resolve(unquote(urlsplit(address or "").path) or self._path)
        except Resolver404:
            return None
