"""One line that tells the analyst why a suspect is in the queue."""

from __future__ import annotations

from ..choices import Kind


def reason(kind: Kind, share: float, given: str, other: str, inseparable: bool) -> str:
    """`share` is of the suspect's polygon; `other` is the class that it is most like."""
    given, other = f"“{given}”", f"“{other}”"  # a class may be a bare number
    part = f"{share:.0%} of the polygon" if share >= 0.01 else "A speck of the polygon"
    if kind is Kind.FOREIGN:
        subject = "This ground" if share == 1 else part
        return f"{subject} is like no labelled class: perhaps shadow, cloud, vegetation or an unmapped unit."
    line = {
        Kind.PIXEL: f"This pixel is more like {other} than {given} usually is",
        Kind.WHOLE: f"The polygon is unlike the other {given} labels, and nearest to {other}",
        Kind.PART: f"{part} differs from the rest, and is nearest to {other}",
        Kind.EDGE: f"The edge leans towards {other}: mixed pixels, or a contact drawn too far out",
    }[kind]
    return line + (", though the imagery hardly tells the two apart." if inseparable else ".")
