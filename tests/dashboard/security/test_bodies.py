from io import BytesIO

import pytest
from django.core.handlers.wsgi import WSGIRequest
from django.http import HttpResponse
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart

from dashboard.security.bodies import whole_bodies

CHUNKED = {"HTTP_TRANSFER_ENCODING": "chunked"}


def send(view, body, **headers):
    """The reply, and how much of the body was read."""
    stream = BytesIO(body)
    request = WSGIRequest({"REQUEST_METHOD": "POST", "wsgi.input": stream} | headers)
    return whole_bodies(view)(request), stream.tell()


@pytest.mark.parametrize("size", [0, 1, 2**16, 2**21])
def test_a_body_in_chunks_is_read_whole(size):
    reply, _ = send(lambda request: HttpResponse(request.body), b"x" * size, **CHUNKED)
    assert reply.content == b"x" * size


def test_a_file_in_chunks_is_read_whole():
    def view(request):
        return HttpResponse(request.FILES["file"].read())

    body = encode_multipart(BOUNDARY, {"file": BytesIO(b"user,clip,tag")})
    reply, _ = send(view, body, CONTENT_TYPE=MULTIPART_CONTENT, **CHUNKED)
    assert reply.content == b"user,clip,tag"


def test_a_large_body_in_chunks_is_refused_with_the_reason():
    reply, read = send(pytest.fail, bytes(2**22), **CHUNKED)
    assert (reply.status_code, read) == (411, 2**22)
    assert "Content-Length" in reply.text


@pytest.mark.parametrize(("declared", "read"), [(2**22, 2**22), (2**23, 2**22), (2**30, 0)])
def test_a_refused_body_is_read_to_its_end_unless_it_is_huge(declared, read):
    sent = send(lambda _: HttpResponse(status=403), bytes(2**22), CONTENT_LENGTH=str(declared))
    assert (sent[0].status_code, sent[1]) == (403, read)
