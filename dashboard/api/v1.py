"""Version 1 of the API, and its OpenAPI page."""

from typing import Any, cast

from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import URLPattern, re_path
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from ninja import NinjaAPI
from ninja.openapi.docs import DocsBase

from dashboard.api import (
    answers,
    campaigns,
    checks,
    collections,
    jobs,
    learning,
    library,
    pay,
    releases,
    responses,
    uploads,
)
from dashboard.api._shapes import REFUSALS, refuse

_DESCRIPTION = """\
Create a token on your account page, and give it to **Authorize**. It has your roles.

A list comes in pages: follow `next` until it is null. Long work answers 202 with a job to poll.
Money is in whole cents, and whatever spends it needs an `Idempotency-Key` header.
"""


class _ReferencePage(DocsBase):
    """The Swagger UI that django-ninja ships, served from here and not from a CDN."""

    def render_page(self, request: HttpRequest, api: NinjaAPI, **kwargs: Any) -> HttpResponse:
        return render(request, "api/reference.html")


@csrf_exempt
def _unknown(request: HttpRequest, *arguments: Any) -> HttpResponse:
    return refuse(request, Http404("No operation has this path. /api/v1/docs lists them all."))


api = NinjaAPI(
    title="Earmark API",
    version="1",
    description=_DESCRIPTION,
    urls_namespace="api",
    docs=_ReferencePage(),
)
for _module in (
    collections,
    library,
    uploads,
    campaigns,
    pay,
    answers,
    responses,
    learning,
    checks,
    jobs,
    releases,
):
    api.add_router("", _module.routes.router)
for _kind in REFUSALS:
    api.add_exception_handler(_kind, refuse)

urlpatterns = [
    *(route for route in cast(list[URLPattern], api.urls[0]) if route.name != "api-root"),
    re_path("", _unknown, name="api-root"),
]
for _route in urlpatterns:  # A token is the only key here: a session opens nothing.
    _route.callback = login_not_required(never_cache(_route.callback))
