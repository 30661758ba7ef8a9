"""Declaring an operation: who may call it, what it answers, and whether it spends money."""

import hashlib
import inspect
import json
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from django.http import FileResponse, HttpRequest, JsonResponse
from ninja import Header, Router, Status
from ninja.errors import HttpError
from ninja.security import HttpBearer

from annotation.access import MemberRequest, enter_collection
from annotation.locking import locked
from annotation.models import Role, User
from dashboard.api._shapes import STATUSES, Error, Reply
from dashboard.people.tokens import user_of_token

_View = TypeVar("_View", bound=Callable[..., Any])

_SLUG = inspect.Parameter("slug", inspect.Parameter.KEYWORD_ONLY, annotation=str)
_KEY = inspect.Parameter(
    "key",
    inspect.Parameter.KEYWORD_ONLY,
    annotation=str,
    default=Header(
        alias="Idempotency-Key",
        pattern=r"^[!-~]{1,200}$",
        description="New for each intent, such as a UUID, and the same for each retry of it.",
    ),
)
_FILE = {"schema": {"type": "string", "format": "binary"}}


class Token(HttpBearer):
    """It checks the role too, so that a body is read only for someone who may send it."""

    def __init__(self, role: Role) -> None:
        super().__init__()
        self.role = role

    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        if user := user_of_token(token.strip()):
            request.user = user
            if request.resolver_match and (slug := request.resolver_match.kwargs.get("slug")):
                enter_collection(cast(MemberRequest, request), slug, self.role)
        return user


class Routes:
    """One group of operations. A view finds its collection in `request.collection`."""

    def __init__(self, tag: str, *, prefix: str = "/collections/{slug}") -> None:
        self.router = Router(tags=[tag])
        self._prefix = prefix

    def add(
        self,
        method: str,
        path: str,
        *,
        role: Role = Role.VIEWER,
        status: int = 200,
        spends: bool = False,
        check: Callable[..., None] = lambda *_, **__: None,
        media_type: str = "application/zip",
    ) -> Callable[[_View], _View]:
        """The view's name, docstring and return type describe the operation.

        One that `spends` runs under its collection's lock, once for each idempotency key.
        `check` is called before that, with the same arguments, outside any transaction.
        `media_type` is that of a view which returns a file.
        """
        path = self._prefix + path

        def register(view: _View) -> _View:
            @wraps(view)
            def call(request: MemberRequest, slug: str = "", key: str = "", **given: Any) -> Any:
                if spends:
                    return spend_once(
                        request,
                        key,
                        check=lambda: check(request, **given),
                        spend=lambda: view(request, **given),
                        status=status,
                    )
                reply = view(request, **given)
                return reply if isinstance(reply, FileResponse) else Status(status, reply)

            signature = inspect.signature(view)
            added = [_SLUG] * ("{slug}" in path) + [_KEY] * spends
            parameters = [*signature.parameters.values(), *added]
            call.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
            self.router.add_api_operation(
                path,
                [method],
                call,
                auth=Token(role),
                operation_id=view.__name__,
                **_description(
                    view, role if _SLUG in added else None, status, media_type, spends=spends
                ),
            )
            return view

        return register


def _description(
    view: Callable[..., Any], role: Role | None, status: int, media_type: str, *, spends: bool
) -> dict[str, Any]:
    summary, _, more = (inspect.getdoc(view) or "").partition("\n\n")
    refusals = STATUSES | ({409: "The key was used for another request."} if spends else {})
    responses: dict[int, Any] = {code: {"description": text} for code, text in refusals.items()}
    reply = view.__annotations__["return"]
    if reply is FileResponse:
        reply, responses[status] = None, {"content": {media_type: _FILE}}
    return {
        "summary": summary.removesuffix("."),
        "description": "\n\n".join(
            filter(None, [more, f"Role: {role.label.lower()}." if role else ""])
        ),
        "response": {status: reply} | dict.fromkeys(refusals, Error),
        "openapi_extra": {"responses": responses},
    }


def spend_once(
    request: MemberRequest,
    key: str,
    *,
    check: Callable[[], None],
    spend: Callable[[], Reply],
    status: int,
) -> JsonResponse:
    """Call `check` and then `spend`, or repeat the reply that this key was given before.

    `spend` and the keeping of its reply are one transaction, so a crash leaves both or neither,
    and a duplicate that arrives meanwhile waits for the lock. `check` may use the network.
    """
    replies, digest = request.collection.kept_replies, _digest(request)
    earlier = replies.filter(user=request.user, key=key)
    if not earlier.exists():
        check()
    with locked(request.collection.pk):
        kept = earlier.first()
        if kept is None:
            body = spend().model_dump(mode="json")
            replies.create(user=request.user, key=key, digest=digest, body=body)
            return JsonResponse(body, status=status)
    if kept.digest != digest:
        raise HttpError(409, "This Idempotency-Key was used for another request. Make a new one.")
    return JsonResponse(kept.body, status=status, headers={"Idempotent-Replayed": "true"})


def _digest(request: MemberRequest) -> str:
    try:  # A client may order the fields differently the second time.
        body = json.dumps(json.loads(request.body), sort_keys=True).encode()
    except (ValueError, RecursionError):
        body = request.body
    return hashlib.sha256(request.path.encode() + b"\n" + body).hexdigest()
