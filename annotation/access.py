"""Who may see a collection. Pages and the API get one through `enter_collection` alone."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, QueryDict
from django.shortcuts import get_object_or_404, redirect
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from annotation.models import Collection, Membership, Role, User
from annotation.web.archived import OPEN_WHEN_ARCHIVED, close_page
from jobs.errors import InputError
from jobs.models import Job

_View = Callable[..., HttpResponseBase]
_Decorator = Callable[[Callable[..., HttpResponseBase | None]], _View]


class MemberRequest(HttpRequest):
    """A request as `collection_view` hands it on."""

    user: User
    collection: Collection
    role: Role


def visible_collections(user: User) -> QuerySet[Collection]:
    """Administrators own every collection, those made by commands included."""
    if user.is_superuser:
        return Collection.objects.all()
    return Collection.objects.filter(memberships__user=user)


def may_create_collection(user: User) -> bool:
    """Its owner can spend from the installation's marketplace accounts, so not just anyone."""
    return user.is_superuser or user.memberships.filter(role=Role.OWNER).exists()


def require_may_create(user: User) -> None:
    if not may_create_collection(user):
        raise PermissionDenied("Only an administrator or an owner can create a collection.")


def enter_collection(request: MemberRequest, slug: str, role: Role) -> Collection:
    """Note the collection and the user's role on the request. To an outsider it does not exist."""
    collection = visible_collections(request.user).filter(slug=slug).first()
    if collection is None:
        raise Http404
    request.collection, request.role = collection, role_of(request.user, collection)
    require_role(request, role)
    route = request.resolver_match and request.resolver_match.url_name
    if request.method not in ("GET", "HEAD") and route not in OPEN_WHEN_ARCHIVED:
        try:
            collection.require_open()
        except InputError as error:
            raise PermissionDenied(str(error)) from error
    return collection


def collection_view(role: Role = Role.VIEWER) -> _Decorator:
    """Call `view(request, collection, ...)` for a member who has at least `role`.

    If it returns nothing, the page that sent the request follows. An `InputError` from a POST goes
    back to that page too, as a message. An archived collection's page loses what would be refused.
    """

    def decorate(view: Callable[..., HttpResponseBase | None]) -> _View:
        @wraps(view)
        def guarded(request: MemberRequest, slug: str, **kwargs: Any) -> HttpResponseBase:
            collection = enter_collection(request, slug, role)
            _drop_nul(request)
            try:
                response = view(request, collection, **kwargs) or go_back(request)
            except InputError as error:
                if request.method != "POST":
                    raise
                messages.error(request, str(error))
                return go_back(request)
            is_page = response.get("Content-Type", "").startswith("text/html")
            if collection.archived and is_page and isinstance(response, HttpResponse):
                response.content = close_page(response.text, request.path)
            return response

        return guarded

    return decorate


def _drop_nul(request: HttpRequest) -> None:
    """PostgreSQL can neither store a NUL nor look for one."""
    for part in ("GET", "POST"):
        kept = QueryDict(mutable=True)
        for name, values in getattr(request, part).lists():
            kept.setlist(name.replace("\0", ""), [value.replace("\0", "") for value in values])
        setattr(request, part, kept)


def collection_action(role: Role) -> _Decorator:
    """A `collection_view` that changes something, and so takes only a POST."""
    return lambda view: require_POST(collection_view(role)(view))


def object_views(
    key: str, rows: Callable[[Collection], Any]
) -> tuple[Callable[..., _Decorator], Callable[[Role], _Decorator]]:
    """`collection_view` and `collection_action`, for views of one of a collection's `rows`.

    The view gets the row whose ID is the route's `key`, in place of the collection. If it returns
    nothing, the row's own page follows.
    """

    def fetching(view: Callable[..., HttpResponseBase | None]) -> _View:
        @wraps(view)
        def call(request: MemberRequest, collection: Collection, **kwargs: Any) -> HttpResponseBase:
            row = get_object_or_404(rows(collection), pk=kwargs.pop(key))
            return view(request, row, **kwargs) or redirect(row)

        return call

    return (
        lambda role=Role.VIEWER: lambda view: collection_view(role)(fetching(view)),
        lambda role: lambda view: collection_action(role)(fetching(view)),
    )


def require_role(request: MemberRequest, role: Role) -> None:
    if request.role < role:
        raise PermissionDenied(f"This needs the {role.label.lower()} role in this collection.")


def job_for(role: Role, job: Job) -> Job:
    """The job as this role may read it. Not to be saved.

    The faults of an import or a reconciliation quote cells and replies, which hold marketplace IDs.
    """
    if role < Role.OWNER and job.function.startswith(("annotation.importing.", "hits.")):
        job.log, job.error = "", job.error and "It failed. An owner can see why."
    return job


def go_back(request: MemberRequest) -> HttpResponseBase:
    """Redirect to the page that sent a form, or else to the collection."""
    page = request.headers.get("Referer", "")
    ours = url_has_allowed_host_and_scheme(page, {request.get_host()})
    return redirect(page if ours else request.collection)


def paginate(
    request: HttpRequest, rows: Any, *, size: int = 50, count: int | None = None
) -> Page[Any]:
    """The page that `?page=` asks for, to be drawn with `partials/pager.html`.

    Give `count` if the rows have been counted already.
    """
    paginator = Paginator(rows, size)
    if count is not None:
        vars(paginator)["count"] = count
    return paginator.get_page(request.GET.get("page"))


def role_of(user: User, collection: Collection) -> Role:
    if user.is_superuser:
        return Role.OWNER
    return Role(Membership.objects.get(collection=collection, user=user).role)
