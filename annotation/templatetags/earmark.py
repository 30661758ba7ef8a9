"""Tags and filters that every template has."""

from typing import Any

from django import template
from django.template.base import Parser, Token
from django.utils.html import format_html, format_html_join

from annotation.library.playing import cue
from annotation.models import Clip, Collection, Track
from annotation.questions.showing import Excerpt
from annotation.web.playback import audio_url

register = template.Library()

_LONG_TAIL = 12
_TABLE = (  # A keyboard can scroll only what takes the focus.
    '<div class="scroll" tabindex="0"><table><thead><tr>{}</tr></thead><tbody>{}</tbody></table>'
    "</div>"
)


@register.tag("table")
class _Table(template.Node):
    """`{% table %}` headings `{% rows %}` rows `{% endtable %}`. It scrolls if it is too wide."""

    child_nodelists = ("headings", "rows")

    def __init__(self, parser: Parser, token: Token) -> None:
        self.headings = parser.parse(["rows"])
        parser.delete_first_token()
        self.rows = parser.parse(["endtable"])
        parser.delete_first_token()

    def render(self, context: template.Context) -> str:
        return format_html(_TABLE, self.headings.render(context), self.rows.render(context))


@register.simple_tag
def player(clip: Clip | None) -> str:
    """A button that plays the clip where it stands."""
    if clip is None or not clip.audio:
        return format_html('<span class="play silent" title="{}"></span>', "No audio")
    return play_button(clip, f"Play {clip.key}")


def play_button(clip: Clip, label: str) -> str:
    return format_html(
        '<button type="button" class="play" data-audio="{}" aria-pressed="false"'
        ' aria-label="{}" data-clip="{}"></button>',
        audio_url(clip.pk),
        label,
        clip.pk,
    )


@register.simple_tag
def plays(excerpt: Excerpt | None) -> str:
    """The attributes of an element that plays part of a clip."""
    if excerpt is None:
        return ""
    clip, start, end = excerpt
    attributes = ' data-audio="{}" data-start="{}" data-end="{}" data-clip="{}"'
    return format_html(attributes, audio_url(clip.pk), start, end, clip.pk)


@register.simple_tag
def plays_whole(track: Track, collection: Collection, at: float | None = 0) -> str:
    """The attributes of a button that plays a kept track from a time."""
    return format_html_join("", ' data-{}="{}"', cue(track, collection, at or 0).items())


@register.filter
def clock(seconds: float | None) -> str:
    """83.5 as 1:23."""
    if seconds is None:
        return "–"
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes}:{rest:02}"


@register.filter
def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.0%}"


@register.filter
def full_bar(bars: list[dict[str, Any]]) -> int:
    """The share that fills a bar, in ten-thousandths. In a long tail, all would be slivers."""
    largest = max(bar["times"] / (bar["of"] or 1) for bar in bars)
    return round(10_000 * largest) or 1 if len(bars) > _LONG_TAIL else 10_000
