"""Response classes, and the choice of a media type by the `Accept` header."""

from collections.abc import Mapping, Sequence
from typing import override

import msgspec
from starlette.responses import Response

JSON_MEDIA_TYPE = "application/json"

_JSON_CONTENT_TYPE = b"content-type", JSON_MEDIA_TYPE.encode()


class JsonResponse(Response):
    """A response whose content msgspec encodes."""

    media_type = JSON_MEDIA_TYPE
    render = staticmethod(msgspec.json.encode)  # type: ignore[assignment]

    @override
    def init_headers(self, headers: Mapping[str, str] | None = None) -> None:
        if headers:
            super().init_headers(headers)
        else:  # Starlette's general rules take a twentieth of a request's time
            self.raw_headers = [(b"content-length", b"%d" % len(self.body)), _JSON_CONTENT_TYPE]


def negotiate_media_type(accept: str, offered: Sequence[str]) -> str:
    """Return the type among `offered` that `accept` prefers, as in RFC 9110, section 12.5.1.

    Between equal weights, the more specific range wins, then the one that `accept` lists first.
    If `accept` matches nothing, the result is the first of `offered`.
    """
    ranges: dict[str, tuple[float, int]] = {}
    for position, item in enumerate(accept.lower().replace(" ", "").split(",")):
        media_range, *parameters = item.split(";")
        weight = next((text[2:] for text in parameters if text.startswith("q=")), "1")
        try:
            ranges.setdefault(media_range, (float(weight), position))
        except ValueError:
            continue

    def rank_media_type(media_type: str) -> tuple[float, ...]:
        candidates = media_type, f"{media_type.partition('/')[0]}/*", "*/*"
        for generality, candidate in enumerate(candidates):
            if candidate in ranges:
                weight, position = ranges[candidate]
                return (weight, -generality, -position) if weight else (-1,)
        return (0,)

    return max(offered, key=rank_media_type)
