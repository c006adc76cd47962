"""Parts of a report that several workflows write."""

from collections.abc import Iterable, Mapping, Sequence

from ..settings.root import Report
from ..solver.checks.check import Check
from ..solver.errors import quoted
from ..solver.head import Head


def listed(note: str, names: Iterable[str]) -> list[str]:
    """One warning, or none if there is nothing to name."""
    return [f"{note}: {text}"] if (text := ", ".join(names)) else []


def checks_report(checks: Mapping[str, Check], head: Head | None = None) -> Report:
    """`head` is the one whose vertices the checks hold, if they hold any head's."""
    return {
        name: {
            "label": check.label,
            "value": round(check.value, 3),
            "unit": check.unit,
            "limit": check.limit,
            "passed": check.passed,
            "key": check.key if check.value else "",
            "objects": head.owners(check.rows) if head and not check.passed else [],
        }
        for name, check in checks.items()
    }


def check_warning(check: Check, objects: Sequence[str] = ()) -> str:
    where = " in ".join(filter(None, (quoted(objects), check.key)))
    return f"{check.label}{where and f' ({where})'}: {check.value:.3g} {check.unit}, above {check.limit:g}"


def failed_checks(checks: Mapping[str, Check]) -> list[str]:
    return [check_warning(check) for check in checks.values() if not check.passed]
