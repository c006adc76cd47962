"""Parts of a report that several workflows write."""

from collections.abc import Iterable
from dataclasses import asdict

from ..settings.root import Report
from ..solver.constraints.checks import Check


def listed(note: str, names: Iterable[str]) -> list[str]:
    """One warning, or none if there is nothing to name."""
    return [f"{note}: {text}"] if (text := ", ".join(names)) else []


def checks_report(checks: dict[str, Check]) -> Report:
    return {
        name: {**asdict(check), "value": round(check.value, 3), "passed": check.passed}
        for name, check in checks.items()
    }


def failed_checks(checks: dict[str, Check]) -> list[str]:
    failed = [check for check in checks.values() if not check.passed]
    return [f"{check.label}: {check.value:.2f} {check.unit}, above {check.limit:g}" for check in failed]
