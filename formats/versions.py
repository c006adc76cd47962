"""The format numbers of what Facewright stores."""

from ..solver.errors import FacewrightError


def require_known_format(found: int, newest: int, subject: str, remedy: str = "update the add-on") -> None:
    """`subject` starts the message, as in '"Head" was rigged'."""
    if found > newest:
        raise FacewrightError(f"{subject} by a newer Facewright (format {found}): {remedy}")
