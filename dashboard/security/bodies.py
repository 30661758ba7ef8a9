"""Requests' bodies, as a proxy passes them on."""

from collections.abc import Callable
from contextlib import suppress
from io import BytesIO

from django.http import HttpRequest, HttpResponseBase, JsonResponse

from dashboard.security.limits import MAX_STRANGER_BYTES, declared_size

_Handler = Callable[[HttpRequest], HttpResponseBase]
_Read = Callable[[int], bytes]

_PIECE = 1 << 16
_MOST_DISCARDED = 256 << 20


def whole_bodies(get_response: _Handler) -> _Handler:
    """Middleware. A body is read though its length is not given, and though it is refused."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if "HTTP_TRANSFER_ENCODING" in request.META and not _measure(request):
            _discard(request.META["wsgi.input"].read)
            message = "A request of over 2 MB needs a Content-Length header."
            return JsonResponse({"detail": message, "fields": {}}, status=411)
        response = get_response(request)
        if response.status_code >= 300 and _PIECE < declared_size(request) <= _MOST_DISCARDED:
            _discard(request.read)
        return response

    return middleware


def _measure(request: HttpRequest) -> bool:
    """Give a body that comes in chunks its length, without which Django takes it for empty."""
    body = BytesIO()
    while piece := request.META["wsgi.input"].read(_PIECE):
        body.write(piece)
        if body.tell() > MAX_STRANGER_BYTES:  # It is not yet known who sends it.
            return False
    request.META["CONTENT_LENGTH"] = str(body.tell())
    body.seek(0)
    request._stream = body
    return True


def _discard(read: _Read) -> None:
    """A proxy that is cut off while it sends answers 502, in place of our reason."""
    with suppress(OSError):
        for _ in range(_MOST_DISCARDED // _PIECE):
            if not read(_PIECE):
                return
