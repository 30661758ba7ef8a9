"""What an Ogg file's pages tell (RFC 3533). FFmpeg hides them, and gives only their packets."""

import hashlib
import struct
import zlib
from collections.abc import Iterator
from typing import IO, NamedTuple

_HEADER = struct.Struct("<5sBqIIIB")
_MAGIC = b"OggS\0"
_LONGEST_PAGE = _HEADER.size + 255 + 255 * 255
_LAST_PAGE = 4
_VORBIS_HEADERS = 3
_MOST_SAMPLES = 4096  # In a Vorbis packet.
_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


class _Page(NamedTuple):
    last: bool
    #: The samples up to its last whole packet, or -1 if none ends here.
    granule: int
    stream: int
    number: int
    #: The size of each piece of a packet. One under 255 ends its packet.
    lacing: bytes
    body: bytes


def ends_inside_a_page(file: IO[bytes]) -> bool:
    """Some recorders never mark their last page, so the lack of that mark alone proves nothing."""
    size = file.seek(0, 2)
    start = file.seek(max(0, size - _LONGEST_PAGE))
    if (found := file.read().rfind(_MAGIC)) < 0:
        return False
    file.seek(start + found)
    page = next(_pages(file), None)
    return page is None or not (page.last or file.tell() == size)


def scan_vorbis(file: IO[bytes]) -> tuple[int, int, str] | None:
    """The last sample's time, and the audio packets' bytes and digest, as FFmpeg would give them.

    A page holds dozens of packets, so this is several times as quick. It gives None for any file
    but a flawless one with one stream.
    """
    digest, total, headers, end, stream = hashlib.sha256(), 0, 0, 0, None
    for number, page in enumerate(_pages(file)):
        if page.number != number or stream not in (None, page.stream):
            break
        stream, packets = page.stream, len(page.lacing) - page.lacing.count(255)
        if headers < _VORBIS_HEADERS:
            headers += packets
            if headers > _VORBIS_HEADERS or (headers == _VORBIS_HEADERS and page.lacing[-1] == 255):
                break  # Audio begins on the headers' page.
            continue
        if packets and not 0 <= page.granule - end <= packets * _MOST_SAMPLES:
            break
        digest.update(page.body)
        total, end = total + len(page.body), max(end, page.granule)
        if page.last:
            return None if file.read(1) or not packets else (end, total, digest.hexdigest())
    return None


def _pages(file: IO[bytes]) -> Iterator[_Page]:
    """From where the file stands, until it ends or a page is damaged."""
    while len(head := file.read(_HEADER.size)) == _HEADER.size and head.startswith(_MAGIC):
        _, flags, granule, stream, number, checksum, pieces = _HEADER.unpack(head)
        lacing = file.read(pieces)
        body = file.read(sum(lacing))
        if _checksum(b"".join([head[:22], bytes(4), head[26:], lacing, body])) != checksum:
            return
        yield _Page(bool(flags & _LAST_PAGE), granule, stream, number, lacing, body)


def _checksum(data: bytes) -> int:
    """Ogg's CRC is zlib's with the bits in the other order, and with neither end inverted."""
    mirrored = zlib.crc32(data.translate(_MIRRORED), 0xFFFF_FFFF) ^ 0xFFFF_FFFF
    return int.from_bytes(mirrored.to_bytes(4, "little").translate(_MIRRORED), "big")
