"""Every check that looks at pictures of the whole head."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ..anatomy.face import EYEBALLS, MOUTH
from ..steps import Progress, Steps
from .check import Check
from .exterior import ExteriorChecks
from .eyes import EyeChecks
from .mouth import MouthChecks
from .rigged_head import RiggedHead
from .teeth import check_teeth


class Inspection(NamedTuple):
    checks: dict[str, Check]  # each at its worst, with vertices of the head
    is_hollow: bool  # the mouth has no inside, which no rig can mend
    is_bare: bool  # it has neither teeth nor a tongue


def inspect_rig(head: RiggedHead, earlier: Mapping[str, Check]) -> Steps[Inspection]:
    """Adds those checks that the head and its keys allow to the `earlier` ones."""
    checks, is_hollow, is_bare = dict(earlier), False, False

    def keep_worst(measured: Iterable[tuple[str, Check]]) -> None:
        for name, check in measured:
            if name not in checks or check.value > checks[name].value:
                checks[name] = check

    for opening in sorted(EYEBALLS.keys() - head.face.sealed):
        yield Progress("Looking at the eyes", 0)
        keep_worst(EyeChecks(head, opening).checks())
    if MOUTH not in head.face.sealed:
        yield Progress("Looking at the mouth", 0.4)
        mouth = MouthChecks(head)
        keep_worst(mouth.checks())
        keep_worst(check_teeth(mouth))
        is_hollow, is_bare = mouth.is_hollow, bool(mouth.open_key) and not mouth.contents.any()
    yield Progress("Looking at the skin", 0.8)
    keep_worst(ExteriorChecks(head).checks())
    return Inspection(checks, is_hollow, is_bare)
