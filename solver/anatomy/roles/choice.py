"""From the samples' chances to a part for every vertex of the loose pieces, and how sure each is."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from ...arrays import TINY, Bools, Floats, Ints, norm
from ...geometry.cut import cheapest_cut
from ...geometry.mesh import half_edges, linked_groups, patches
from ..face import UNASSIGNED, Part
from ..outline import MOUTH, Chart, Outline
from ..shell import Shell
from .context import context
from .evidence import PartEvidence
from .model import IN_MOUTH, ROLE, ROLES, PartModel
from .samples import PieceSamples

# As shares of the mouth's width: the patches that a cut runs between, and the band of evidence that a cut is worth.
_PATCH, _CUT_WORTH = 0.04, 0.12
# A piece is left whole if no more than this share of it seems to be something else.
_STRAY_SHARE = 0.04
_UNLIKELY = 0.02
# An eye's piece that reaches this far across the centre line, as a share of its width, holds both eyes.
_BOTH_EYES = 0.4


class Choice(NamedTuple):
    rows: Ints  # vertices of the shell
    part: Part
    rival: Part
    confidence: float


def widths(landmarks: Floats) -> tuple[float, float]:
    """Of the mouth and of an eye."""
    eye = Chart.of(landmarks, "eye.L")
    return Outline.of(landmarks, MOUTH).width, eye.outline.width / eye.scale


def weigh(model: PartModel, shell: Shell, samples: PieceSamples, evidence: PartEvidence, landmarks: Floats) -> Floats:
    """Each sample's chances (s, roles). What the artist chose is certain, and tells on its neighbours."""
    rows, chosen = evidence.rows(), shell.chosen[samples.on_shell.nearest_vertices]
    certain = np.array([np.isin(chosen, [part for part in ROLE if ROLE[part] == role]) for role in range(len(ROLES))]).T
    first = np.where(certain.any(1, keepdims=True), certain, softmax(model.alone(rows), axis=1))
    rows = np.hstack([rows, context(samples.points, samples.piece, samples.masses, first, *widths(landmarks))])
    return np.mean([softmax(network(rows), axis=1) for network in model.together], axis=0)


def choose(shell: Shell, samples: PieceSamples, chances: Floats, landmarks: Floats) -> Iterator[Choice]:
    """One choice for a piece, or several for one that joins teeth of both jaws or a tongue."""
    means = samples.mean(chances)
    in_mouth = means[:, IN_MOUTH].sum(1)
    is_mixed = (in_mouth > 0.5) & (means[:, IN_MOUTH].max(1) < (1 - _STRAY_SHARE) * in_mouth)
    for index, piece in enumerate(samples.pieces):
        rows = shell.pieces.rows(piece)
        if (shell.chosen[rows] != UNASSIGNED).all():
            continue
        if is_mixed[index]:
            yield from _cut(shell, samples, chances, index, widths(landmarks)[0])
            continue
        role = int(means[index].argmax())
        if ROLES[role] == Part.LEFT_EYE:
            yield from (_choice(shell, half, role, means[index]) for half in _eyes(shell, rows))
        else:
            yield _choice(shell, rows, role, means[index])


def _choice(shell: Shell, rows: Ints, role: int, chances: Floats) -> Choice:
    rival = int(np.where(np.arange(len(ROLES)) == role, -1, chances).argmax())
    part, other = ROLES[role], ROLES[rival]
    if Part.LEFT_EYE in (part, other) and shell.mesh.vertices[rows, 0].mean() < 0:
        part, other = (Part.RIGHT_EYE if each == Part.LEFT_EYE else each for each in (part, other))
    return Choice(rows, part, other, max(float(chances[role] - chances[rival]), 0))


def _eyes(shell: Shell, rows: Ints) -> list[Ints]:
    x = shell.mesh.vertices[rows, 0]
    return [rows[x >= 0], rows[x < 0]] if min(x.max(), -x.min()) > _BOTH_EYES * np.ptp(x) else [rows]


def _cut(shell: Shell, samples: PieceSamples, chances: Floats, index: int, width: float) -> Iterator[Choice]:
    """Divide a piece between the jaws, and then the lower jaw's from the tongue, each along the cheapest boundary."""
    rows, mesh = shell.pieces.rows(samples.pieces[index]), shell.pieces.mesh_of(samples.pieces[index])
    patch, mine = patches(mesh.vertices, mesh.triangles, _PATCH * width), samples.piece == index
    corners = patch[np.searchsorted(rows, samples.on_shell.corners[mine])]
    masses = samples.on_shell.weights[mine] * samples.masses[mine, None]
    # A boundary that parts an edge's ends crosses each of its triangles from the edge's middle to their centre.
    ends = half_edges(mesh.triangles)
    lengths = norm(mesh.vertices[ends].mean(1) - np.repeat(mesh.vertices[mesh.triangles].mean(1), 3, axis=0))
    links, count = patch[ends], patch.max() + 1

    def cut(ours: Floats, theirs: Floats, among: Bools) -> Bools:
        odds = np.log((ours + _UNLIKELY) / (theirs + _UNLIKELY))
        gains, kept = np.bincount(corners.ravel(), (masses * odds[:, None]).ravel(), count), among[links].all(1)
        return among & cheapest_cut(np.where(among, gains, 0.0), links[kept], _CUT_WORTH * width * lengths[kept])

    upper, lower, tongue = chances[mine][:, IN_MOUTH].T
    is_upper = cut(upper, lower + tongue, np.ones(count, bool))
    is_tongue = cut(tongue, lower, ~is_upper)
    # There is one tongue. What else looks like it is a molar or a fold of the floor beside it.
    region = linked_groups(links[is_tongue[links].all(1)], count)
    is_tongue &= region == np.bincount(region[corners].ravel(), (masses * is_tongue[corners]).ravel()).argmax()
    for role, chosen in zip(IN_MOUTH, (is_upper, ~is_upper & ~is_tongue, is_tongue), strict=True):
        if chosen.any():
            # Near a cut the chances are always even, which the mean of their logarithms makes less of.
            weights = (masses * chosen[corners]).sum(1) + TINY
            odds = np.average(np.log(chances[mine] + TINY), axis=0, weights=weights)
            yield _choice(shell, rows[chosen[patch]], role, softmax(odds))
