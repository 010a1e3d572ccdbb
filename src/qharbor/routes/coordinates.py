"""Latitudes and longitudes in degrees and minutes, as charts, UN/LOCODE and the World Port Index write them."""

import re

_PART = r"\d+(?:[.,]\d+)?"
_MARKS = r"[\s°º:'\"\u2019\u201d\u2032\u2033]"
_GAP = rf"(?:{_MARKS}+|-)"
_WITH_MARKS = re.compile(rf"([-+NSEW]?)\s*({_PART})(?:{_GAP}({_PART}))?(?:{_GAP}({_PART}))?{_MARKS}*([NSEW]?)")
_RUN_TOGETHER = {"NS": re.compile(r"()(\d\d)(\d\d)(\d\d)?([NS])"), "EW": re.compile(r"()(\d{3})(\d\d)(\d\d)?([EW])")}
_PAIR = re.compile(r"(\d[^NS]*[NS])[\s,;/]*(\d.*[EW])", re.IGNORECASE)


def degrees(text: str, hemispheres: str) -> float | None:
    """`3732N`, `37°32'N` or `N 37.53` as degrees, negative in the second of `hemispheres`. None if it is no such."""
    text = text.upper().replace("\u2212", "-")
    if not (match := _RUN_TOGETHER[hemispheres].fullmatch(text) or _WITH_MARKS.fullmatch(text)):
        return None
    before, *parts, after = match.groups()
    whole, minutes, seconds = (float((part or "0").replace(",", ".")) for part in parts)
    side = before + after
    if side not in ("", "+", "-", *hemispheres) or max(minutes, seconds) > 60:
        return None
    return (whole + minutes / 60 + seconds / 3600) * (-1 if side in ("-", hemispheres[1]) else 1)


def split_pair(text: str) -> tuple[str, str] | None:
    """The latitude and the longitude in one cell. Only their letters can say which is which."""
    match = _PAIR.fullmatch(text)
    return (match[1], match[2]) if match else None
