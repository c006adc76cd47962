"""How often the pieces of generated heads get the right part, and how often a wrong one is in doubt.

python tools/run.py facewright.benchmarks.parts [--seed N] [--heads N]
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import default_rng

from ..formats.models import part_model
from ..solver.anatomy.analysis import analyse
from ..solver.anatomy.face import Part
from ..solver.errors import FacewrightError
from ..solver.geometry.mesh import vertex_areas
from ..solver.steps import finish
from ..tools.part_training.random_heads import GeneratedHead, random_head


class Verdict(NamedTuple):
    item: str
    truth: Part
    found: Part | None  # None if the head was refused
    flagged: bool


def verdicts(made: GeneratedHead) -> Iterator[Verdict]:
    """A piece has the part that most of its area has. The skin is judged on the face, as the scalp is still."""
    head = made.head
    try:
        anatomy = finish(analyse(head, made.landmarks, part_model(), clues=made.clues))
    except FacewrightError:
        yield from (Verdict(head.owners(rows)[0], Part(made.parts[rows[0]]), None, True) for rows in made.pieces())
        return
    areas, doubted, parts = vertex_areas(head.vertices, head.triangles), np.zeros(len(made.parts), bool), anatomy.parts
    for doubt in anatomy.doubts:
        doubted[doubt.rows] = True
    for rows in made.pieces():
        truth = Part(made.parts[rows[0]])
        if truth == Part.SKIN:
            rows = rows[np.linalg.norm(head.vertices[rows, None] - made.landmarks, axis=2).min(1) < 30]
        found = Part(int(np.bincount(parts[rows], areas[rows] + 1e-9).argmax()))
        yield Verdict(head.owners(rows)[0], truth, found, bool(doubted[rows][parts[rows] == found].any()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2027, help="any but the one that the model was fitted with")
    parser.add_argument("--heads", type=int, default=300)
    args = parser.parse_args()
    heads = [list(verdicts(random_head(default_rng([args.seed, number])))) for number in range(args.heads)]
    judged = [verdict for head in heads for verdict in head]
    wrong = [verdict for verdict in judged if verdict.found != verdict.truth]
    right = [verdict for verdict in judged if verdict.found == verdict.truth]
    print(f"{len(right) / len(judged):.2%} of {len(judged):,} pieces are right")
    print(f"{sum(all(each.found == each.truth for each in head) for head in heads)} of {len(heads)} heads wholly so")
    print(f"{sum(head[0].found is None for head in heads)} heads are refused")
    for name, group in (("wrong", wrong), ("right", right)):
        print(f"{np.mean([verdict.flagged for verdict in group]):.1%} of the {len(group):,} {name} ones are in doubt")
    for part, count in Counter(verdict.truth for verdict in judged).most_common():
        print(f"  {part.name:12} {1 - sum(verdict.truth == part for verdict in wrong) / count:7.1%} of {count}")
    mistakes = Counter(
        (each.item, each.truth.name, getattr(each.found, "name", "refused"), each.flagged) for each in wrong
    )
    for (item, truth, found, flagged), count in mistakes.most_common(25):
        print(f"  {count:4} {item}: {truth} as {found}{', in doubt' * flagged}")


if __name__ == "__main__":
    main()
