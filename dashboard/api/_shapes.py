"""What all requests, replies and refusals share."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Annotated, Any, Generic, TypeVar

from django import forms
from django.core.exceptions import NON_FIELD_ERRORS, PermissionDenied, SuspiciousOperation
from django.db.models import Model, QuerySet
from django.http import Http404, HttpRequest, JsonResponse
from django.http.multipartparser import MultiPartParserError
from ninja.errors import AuthenticationError, HttpError, ValidationError
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from jobs.errors import InputError

_Item = TypeVar("_Item")
_Row = TypeVar("_Row", bound=Model)
REFUSALS = (
    *(InputError, ValidationError, HttpError, Http404, PermissionDenied),
    *(SuspiciousOperation, MultiPartParserError),
)
#: What any operation may answer, for the OpenAPI document.
STATUSES = {
    400: "The request cannot be met as it stands.",
    401: "The token is missing or unknown.",
    403: "Your role does not allow it.",
    404: "There is no such thing, or none that you may see.",
    429: "Too many requests have come from your address.",
}


def _true_or_false(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise ValueError("It takes true or false")
    return text.lower() == "true"


#: A boolean among `Parameters`.
Switch = Annotated[bool, BeforeValidator(_true_or_false)]
Id = Annotated[int, Field(ge=0, lt=2**53)]
Cents = Annotated[int, Field(ge=0, le=10**9)]
Seed = Annotated[int, Field(ge=0, lt=2**31)]


class Parameters(BaseModel):
    """Fields of a query string or of a multipart form, which arrive as text."""

    model_config = ConfigDict(allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unstorable_text(cls, given: Any) -> Any:
        for text in _texts(given):
            if "\0" in text or text.encode(errors="replace").decode() != text:
                raise ValueError("Text cannot hold a NUL character or half of a surrogate pair")
        return given


class Body(Parameters):
    """A JSON body. A misspelt field is an error, or a default would silently take its place."""

    model_config = ConfigDict(extra="forbid", strict=True)


class Reply(BaseModel):
    model_config = ConfigDict(
        from_attributes=True, json_schema_serialization_defaults_required=True
    )


class Error(Reply):
    detail: str = Field(description="The cause, in words that can be shown to a person.")
    fields: dict[str, str] = Field({}, description="What is wrong with each field at fault.")


class Page(Reply, Generic[_Item]):
    items: list[_Item]
    next: str | None = Field(description="The path of the next page; null on the last.")


class Paging(Parameters):
    """Pages go by ID, so rows that are added meanwhile neither shift nor repeat the rest."""

    after: Id = Field(0, description="Only rows with a higher ID.")
    limit: int = Field(100, ge=1, le=1000)

    def page(
        self,
        request: HttpRequest,
        rows: QuerySet[_Row],
        describe: Callable[[list[_Row]], Iterable[_Item]],
    ) -> Page[_Item]:
        found = list(rows.filter(pk__gt=self.after).order_by("pk")[: self.limit + 1])
        shown, following = found[: self.limit], None
        if len(found) > self.limit:
            query = request.GET.copy()
            query["after"] = str(shown[-1].pk)
            following = f"{request.get_full_path().partition('?')[0]}?{query.urlencode()}"
        return Page(items=list(describe(shown)), next=following)


def each(describe: Callable[[_Row], _Item]) -> Callable[[list[_Row]], Iterable[_Item]]:
    """For `Paging.page`, where rows are described one at a time."""
    return lambda rows: map(describe, rows)


def _texts(value: Any) -> Iterator[str]:
    waiting = [value]
    while waiting:
        match waiting.pop():
            case str(text):
                yield text
            case dict(members):
                waiting += [*members, *members.values()]
            case list(items):
                waiting += items


class FieldsError(InputError):
    def __init__(self, fields: Mapping[str, str]) -> None:
        self.fields = {name: message for name, message in fields.items() if name}
        sentences = (f"{name}: {text}" if name else text for name, text in fields.items())
        super().__init__(" ".join(text.removesuffix(".") + "." for text in sentences))


def form_faults(form: forms.BaseForm, names: Mapping[str, str] | None = None) -> dict[str, str]:
    """A form's errors for `FieldsError`. `names` holds the API's, where they differ."""
    names = {NON_FIELD_ERRORS: "", **(names or {})}
    return {names.get(name, name): " ".join(map(str, found)) for name, found in form.errors.items()}


def refuse(request: HttpRequest, error: Exception | type[Exception]) -> JsonResponse:
    if isinstance(error, ValidationError):
        error = FieldsError(
            {_field(one["loc"]): one["msg"].removeprefix("Value error, ") for one in error.errors}
        )
    status, detail, headers = 400, str(error), {}
    match error:
        case AuthenticationError():
            status, headers = 401, {"WWW-Authenticate": "Bearer"}
            detail = "Send “Authorization: Bearer TOKEN”, with a token from your account page."
        case HttpError():
            status = error.status_code
            detail += f": {error.__cause__}." if error.__cause__ else ""
        case Http404():
            stock = not detail or detail.endswith("matches the given query.")  # It names a class.
            status, detail = 404, STATUSES[404] if stock else detail
        case PermissionDenied():
            status = 403
    body = Error(detail=detail, fields=getattr(error, "fields", {}))
    return JsonResponse(body.model_dump(), status=status, headers=headers)


def _field(location: tuple[str | int, ...]) -> str:
    """Without the part of the request, and without the name of the view's own argument."""
    source, *path = location
    if source == "body" or path[:1] in (["query"], ["form"]):
        path = path[1:]
    return ".".join(map(str, path)) or str(source)
