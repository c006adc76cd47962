"""From the samples' chances to a part for every vertex of the loose pieces, and how sure each is."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from ...arrays import TINY, Bools, Floats, Ints, norm
from ...geometry.cut import cheapest_cut
from ...geometry.mesh import geodesics, half_edges, linked_groups, patches
from ...geometry.triangle_mesh import TriangleMesh
from ..face import UNASSIGNED, Part
from ..outline import MOUTH, Chart, Outline
from ..shell import Shell
from .context import context
from .evidence import PartEvidence
from .model import IN_MOUTH, ROLE_OF_PART, ROLES, PartModel
from .samples import PieceSamples

# As shares of the mouth's width: the patches that a cut runs between, and the band of evidence that a cut is worth.
_PATCH, _CUT_WORTH = 0.04, 0.12
# A piece is left whole if no more than this share of it seems to be something else.
_STRAY_SHARE = 0.04
_UNLIKELY = 0.02
# How much longer than the straight line a way along a tongue may be.
_WINDING = 1.4
_FREE_LENGTH = 0.6  # of a tongue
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
    """Each network's chances for each sample (s, networks, roles), first those of the one that sees no context.

    What the artist chose is certain, and tells on its neighbours.
    """
    chosen, alone = shell.chosen[samples.on_shell.nearest_vertices], evidence.chances(model.alone)
    certain = ROLE_OF_PART[chosen, None] == np.arange(len(ROLES))
    first = np.where((chosen != UNASSIGNED)[:, None], certain, alone)
    around = context(samples.points, samples.piece, samples.masses, first, *widths(landmarks))
    return np.stack([alone, *(evidence.chances(network, around) for network in model.together)], 1)


def choose(shell: Shell, samples: PieceSamples, opinions: Floats, landmarks: Floats) -> Iterator[Choice]:
    """One choice for a piece, or several for one that joins teeth of both jaws or a tongue."""
    means, odds = samples.mean(opinions[:, 1:].mean(1)), samples.mean(np.log(opinions + TINY))
    in_mouth = means[:, IN_MOUTH].sum(1)
    is_mixed = (in_mouth > 0.5) & (means[:, IN_MOUTH].max(1) < (1 - _STRAY_SHARE) * in_mouth)
    for index, piece in enumerate(samples.pieces):
        rows = shell.pieces.rows(piece)
        if (shell.chosen[rows] != UNASSIGNED).all():
            continue
        if is_mixed[index]:
            yield from _cut(shell, samples, opinions, index, widths(landmarks)[0])
            continue
        role = int(means[index].argmax())
        if ROLES[role] == Part.LEFT_EYE:
            yield from (_choice(shell, half, role, odds[index]) for half in _eyes(shell, rows))
        else:
            yield _choice(shell, rows, role, odds[index])


def _choice(shell: Shell, rows: Ints, role: int, odds: Floats) -> Choice:
    """As sure as the least sure network. `odds` (networks, roles) are means of the samples' log-chances.

    A mean of chances would be in doubt whenever a few samples are, as those near a cut or a neighbour always are.
    """
    opinions = softmax(odds, axis=1)
    margins = np.where(np.arange(len(ROLES)) == role, np.inf, opinions[:, role, None] - opinions).min(0)
    rival = int(margins.argmin())
    part, other = ROLES[role], ROLES[rival]
    if Part.LEFT_EYE in (part, other) and shell.mesh.vertices[rows, 0].mean() < 0:
        part, other = (Part.RIGHT_EYE if each == Part.LEFT_EYE else each for each in (part, other))
    return Choice(rows, part, other, max(float(margins[rival]), 0))


def _eyes(shell: Shell, rows: Ints) -> list[Ints]:
    x = shell.mesh.vertices[rows, 0]
    return [rows[x >= 0], rows[x < 0]] if min(x.max(), -x.min()) > _BOTH_EYES * np.ptp(x) else [rows]


def _cut(shell: Shell, samples: PieceSamples, opinions: Floats, index: int, width: float) -> Iterator[Choice]:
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

    upper, lower, tongue = opinions[mine, 1:].mean(1)[:, IN_MOUTH].T
    is_upper = cut(upper, lower + tongue, np.ones(count, bool))
    is_tongue = cut(tongue, lower, ~is_upper)
    if is_tongue.any():
        is_tongue = np.bincount(patch, _whole_tongue(mesh, is_tongue[patch], ~is_upper[patch], width)) > 0
    # There is one tongue. What else looks like it is a molar or a fold of the floor beside it.
    region = linked_groups(links[is_tongue[links].all(1)], count)
    is_tongue &= region == np.bincount(region[corners].ravel(), (masses * is_tongue[corners]).ravel()).argmax()
    for role, chosen in zip(IN_MOUTH, (is_upper, ~is_upper & ~is_tongue, is_tongue), strict=True):
        if chosen.any():
            weights = (masses * chosen[corners]).sum(1) + TINY
            odds = np.average(np.log(opinions[mine] + TINY), axis=0, weights=weights)
            yield _choice(shell, rows[chosen[patch]], role, odds)


def _whole_tongue(mesh: TriangleMesh, tongue: Bools, jaw: Bools, width: float) -> Bools:
    """The `tongue` with its underside and without molars. From its tip, the way to the rest of it is nearly straight.

    The underside lies on the floor and looks like it, but a tongue that is cut off there could not come out.
    """
    x, y, z = mesh.vertices.T
    ahead = y + np.abs(x - x[tongue].mean())
    tip, front = np.where(tongue, ahead - z, np.inf).argmin(), np.where(jaw, ahead, np.inf).argmin()
    from_tip, from_front = (geodesics(mesh.graph, np.array([start]))[0] for start in (tip, front))
    beneath = jaw & (from_tip < from_front) & (x > x[tongue].min()) & (x < x[tongue].max())
    beneath &= from_tip < _FREE_LENGTH * np.ptp(y[tongue])
    straight = from_tip < _WINDING * norm(mesh.vertices - mesh.vertices[tip]) + _CUT_WORTH * width
    return (tongue | beneath) & straight
