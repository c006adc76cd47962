"""Find where a pose creases the skin, and relax it there. All poses are worked on at once."""

import numpy as np
from scipy import sparse

from ..anatomy.face import Face, Part
from ..arrays import Bools, Floats, Ints, dot, norm, ramps, unit
from ..geometry.mesh import half_edges, twin_half_edges

# Inside a moved region, creases are part of the expression until the surface nearly turns over.
_FOLD, _SMOOTH = np.radians(80), np.radians(50)
# A moved region ends where it has less than this share of the pose's largest motion.
_BORDER = 0.15
# The rims of lids and lips are meant to be sharp, and their contacts are set elsewhere.
_RIM = 2.0
_ROUNDS, _SWEEPS = 4, 3


class Creases:
    """The edges of the outer skin that are smooth at rest."""

    def __init__(self, face: Face) -> None:
        skin = face.skin
        triangles = skin.triangles[~face.lining[skin.triangles].all(1)]
        twins = twin_half_edges(triangles)
        # Each hinge is an edge's two ends, then the far corner of the triangle on either side.
        hinges = np.c_[half_edges(triangles)[twins[:, 0]], triangles[:, [2, 0, 1]].ravel()[twins]]
        self._vertices = skin.vertices.astype(np.float32)
        rest = _bends(self._vertices[hinges.T])
        self._hinges, self._rest = hinges[rest < _SMOOTH], rest[rest < _SMOOTH]
        ends = (np.ones(2 * len(self._hinges), bool), self._hinges[:, :2].ravel(), 2 * np.arange(len(self._hinges) + 1))
        self._hinges_at = sparse.csr_matrix(ends, (len(self._hinges), len(skin))).T.tocsr()
        degrees = skin.laplacian.diagonal()
        self._umbrella = (sparse.diags(-1 / degrees) @ skin.laplacian).tocsr().astype(np.float32)
        self._spacing = np.minimum.reduceat(skin.graph.data, skin.graph.indptr[:-1])
        self._outer = np.flatnonzero(~face.lining)
        self._free = (face.to_edges > _RIM) & (face.parts[: face.skin_count] == Part.SKIN)

    def folded_share(self, motion: Floats) -> float:
        """The share of the edges that a pose of `motion` (n, poses, 3) bends past a right angle, on average."""
        return self.share(len(self.folded(motion)[1]), motion.shape[1])

    def share(self, folds: int, poses: int) -> float:
        return folds / max(len(self._hinges) * poses, 1)

    def folded(self, motion: Floats) -> tuple[Ints, Ints]:
        """The corners (f, 4) around each edge that is bent past a right angle, and the pose (f,) that bends it."""
        hinges, poses = self._suspects(motion, np.pi / 2 - _SMOOTH)
        folded = _bends(self._posed(motion, hinges, poses)) > np.pi / 2
        return self._hinges[hinges[folded]], poses[folded]

    def relax(self, motion: Floats, angle: float, free: Bools | None = None) -> None:
        """Smooth `motion` around folds, and around edges that bend by more than `angle` where a pose fades out.

        Only what a pose already moves can change, and with `free` (skin vertices, poses) only what that allows.
        """
        count, border = motion.shape[1], _BORDER * norm(motion[self._outer[::5]]).max(0)
        hinges, poses = self._suspects(motion, min(angle, _FOLD - _SMOOTH))
        for _ in range(_ROUNDS):
            bends = _bends(self._posed(motion, hinges, poses))
            bad = bends - self._rest[hinges] > angle
            bad[bad] = norm(motion[self._hinges[hinges[bad]].T, poses[bad]]).min(0) < border[poses[bad]]
            bad |= bends > _FOLD
            rows, poses = _linked(self._umbrella, self._hinges[hinges[bad]].ravel(), np.repeat(poses[bad], 4), count)
            movable = self._free[rows] & motion[rows, poses].any(1) & (free is None or free[rows, poses])
            rows, poses = rows[movable], poses[movable]
            if not len(rows):
                return
            entries, counts = _entries(self._umbrella, rows)
            neighbours = self._umbrella.indices[entries], np.repeat(poses, counts)
            for _ in range(_SWEEPS):
                pulls = self._umbrella.data[entries, None] * motion[neighbours]
                motion[rows, poses] += 0.6 * np.add.reduceat(pulls, np.cumsum(counts) - counts)
            hinges, poses = _linked(self._hinges_at, rows, poses, count)

    def _suspects(self, motion: Floats, angle: float) -> tuple[Ints, Ints]:
        """An edge can only bend by `angle` at a vertex that moves that unlike its neighbours."""
        flat = motion[: len(self._vertices)].reshape(len(self._vertices), -1)
        strain = np.abs(self._umbrella[self._outer] @ flat)
        rows, columns = np.nonzero(strain > (0.15 * angle * self._spacing[self._outer, None]).astype(np.float32))
        rows, poses = np.divmod(np.unique(self._outer[rows] * motion.shape[1] + columns // 3), motion.shape[1])
        return _linked(self._hinges_at, rows, poses, motion.shape[1])

    def _posed(self, motion: Floats, hinges: Ints, poses: Ints) -> Floats:
        corners = self._hinges[hinges].T
        moved = motion.reshape(-1, 3).take(corners * motion.shape[1] + poses, axis=0)
        return self._vertices.take(corners, axis=0) + moved


def _bends(hinges: Floats) -> Floats:
    """The angle between the two triangles of each hinge (4, h, 3)."""
    along, left, right = hinges[1:] - hinges[0]
    return np.arccos(dot(unit(np.cross(along, left)), unit(np.cross(right, along))).clip(-1, 1))


def _entries(matrix: sparse.csr_matrix, rows: Ints) -> tuple[Ints, Ints]:
    """Where the entries of these rows are stored, and how many each row has."""
    counts = matrix.indptr[rows + 1] - matrix.indptr[rows]
    return np.repeat(matrix.indptr[rows], counts) + ramps(counts), counts


def _linked(matrix: sparse.csr_matrix, rows: Ints, poses: Ints, count: int) -> tuple[Ints, Ints]:
    """The distinct (column, pose) pairs that the matrix links to these (row, pose) pairs."""
    entries, counts = _entries(matrix, rows)
    linked = np.zeros((matrix.shape[1], count), bool)
    linked[matrix.indices[entries], np.repeat(poses, counts)] = True
    return np.divmod(np.flatnonzero(linked), count)
