"""Write the bundled references: python tools/run.py facewright.tools.make_starter_library [NAME ...]

Without names it writes all of them. The same code and data always give the same files.
"""

import sys

from ..formats.library.references import STARTER_FOLDER, SUFFIX, write_reference
from ..solver.library.card import Card
from ..solver.library.profile import Template
from .starter_keys import starter_poses
from .starter_library.head import starter_head
from .starter_library.reference import shaped_reference, starter_reference
from .starter_library.shapes import AVERAGE, SHAPES


def main(names: list[str]) -> None:
    known = [shape.name for shape in SHAPES]
    if unknown := set(names) - set(known):
        raise SystemExit(f"There is no starter head {', '.join(unknown)}; there are {', '.join(known)}")
    average = starter_reference(AVERAGE.name, starter_poses(starter_head()))
    template = Template(average.face)
    for shape in SHAPES:
        if shape.name in (names or known):
            reference = average if shape is AVERAGE else shaped_reference(average, shape)
            write_reference(STARTER_FOLDER / f"{shape.name}{SUFFIX}", reference, Card.of(reference, template))
    for path in STARTER_FOLDER.glob(f"*{SUFFIX}"):
        if path.stem not in known:
            path.unlink()


if __name__ == "__main__":
    main(sys.argv[1:])
