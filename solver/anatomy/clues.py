"""What a head says about itself besides its shape."""

from dataclasses import dataclass, field

from scipy import sparse

from ..arrays import Floats, Ints, norm
from ..geometry.paint import Paint
from ..head import Shapes

# Vertices that a key moves this much unlike each other, as a share of how far it moves them, are not one.
_PARTED = 0.3


@dataclass(frozen=True, eq=False)
class Clues:
    """Over the vertices and triangles of a Head. Any of them may be missing."""

    paint: Paint | None = None
    keys: Shapes = field(default_factory=lambda: Shapes.from_dense({}))  # the artist's own, in world space
    weights: sparse.csr_matrix | None = None  # (vertices, bones)

    def parts(self, edges: Ints, others: Ints) -> Floats:
        """For two lists of edges (e, 2): 1 where one of the artist's keys pulls them apart, else 0."""
        ours, theirs = (self.keys.at(ends[:, 0]) + self.keys.at(ends[:, 1]) for ends in (edges, others))
        return (norm(ours - theirs) > _PARTED * (norm(ours) + norm(theirs)).max(initial=0) / 2).any(0).astype(float)


NO_CLUES = Clues()
