"""Limits on what one address can ask of the routes that need no login.

They are kept in each web process's memory, so a listener's request costs no query. They stop a
runaway script, and leave room for a full lecture hall behind one address.
"""

import math
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import render

from dashboard.security.addresses import LOOPBACK, client_address

_REMEMBERED_ADDRESSES = 20_000
MAX_STRANGER_BYTES = 2 * 2**20


class Allowance:
    """A token bucket for each address: `burst` requests at once, refilled at `per_second`."""

    def __init__(self, *, burst: int, per_second: float) -> None:
        self._burst, self._rate = burst, per_second
        self._buckets: OrderedDict[str, tuple[float, float]] = OrderedDict()
        self._lock = threading.Lock()

    def take(self, address: str, now: float) -> float:
        """Count a request and return 0, or return the seconds until one would be allowed."""
        with self._lock:
            left, then = self._buckets.pop(address, (self._burst, now))
            left = min(self._burst, left + max(0, now - then) * self._rate)
            self._buckets[address] = (left - 1 if left >= 1 else left, max(now, then))
            if len(self._buckets) > _REMEMBERED_ADDRESSES:
                self._buckets.popitem(last=False)
        return max(0, 1 - left) / self._rate


class PublicLimitsMiddleware:
    """It must come before the CSRF check, which reads the body."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self._get_response = get_response
        self._requests = Allowance(burst=6000, per_second=150)
        # Joining makes a listener and reserves money, so it has far less.
        self._joins = Allowance(burst=1000, per_second=1000 / 3600)

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        return self._get_response(request)

    def process_view(
        self, request: HttpRequest, view: Callable[..., Any], *arguments: Any
    ) -> HttpResponse | None:
        route = request.resolver_match
        for_api = route is not None and route.app_name == "api"  # It reads no stranger's body.
        for_members = getattr(view, "login_required", True)
        if declared_size(request) > MAX_STRANGER_BYTES and not (
            for_api or request.user.is_authenticated
        ):
            if for_members:
                return redirect_to_login(request.get_full_path())
            return _refuse(request, 413, "This is too large to send without logging in.")
        if for_members or not settings.EARMARK_RATE_LIMITS:
            return None
        if (address := client_address(request)) == LOOPBACK:
            return None
        allowance = self._joins if route and route.url_name == "join" else self._requests
        if not (seconds := math.ceil(allowance.take(address, time.monotonic()))):
            return None
        message = "Too many requests have come from your network. Wait a moment, and try again."
        response = _refuse(request, 429, message, as_json=for_api)
        response["Retry-After"] = str(seconds)
        return response


def declared_size(request: HttpRequest) -> int:
    try:
        return int(request.META.get("CONTENT_LENGTH") or 0)
    except ValueError:  # Django reads no body then.
        return 0


def _refuse(
    request: HttpRequest, status: int, message: str, *, as_json: bool = False
) -> HttpResponse:
    if as_json:
        return JsonResponse({"detail": message, "fields": {}}, status=status)
    return render(request, "refused.html", {"message": message}, status=status)
