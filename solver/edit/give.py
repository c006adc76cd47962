"""Give a finished face's keys to meshes that were added later."""

from dataclasses import dataclass
from math import pi

import numpy as np

from ..anatomy.analysis import Anatomy, analyse
from ..anatomy.face import FOLLOWERS, UNASSIGNED, Part
from ..anatomy.roles.model import PartModel
from ..arrays import Ints, transformed
from ..errors import FacewrightError, quoted
from ..geometry.proximity import ProximityQuery
from ..head import Head, Shapes
from ..keys.plan import slider_names
from ..keys.poses import Mix
from ..library.reference import Reference
from ..rig import rig
from ..steps import Steps, within
from ..transfer.pipeline import TransferSettings
from .rebuild import followed

# A mesh that comes no nearer to the skin than this was not made for this face, or has been moved aside.
_NEAR_SKIN = 25.0


@dataclass(frozen=True)
class Given:
    shapes: Shapes  # over the added meshes, in world space
    is_skin: bool  # whether they are another version of the face, such as a level of detail


def give_keys(
    head: Head, anatomy: Anatomy, shapes: Shapes, added: Head, assigned: Ints, model: PartModel, falloff_loops: int
) -> Steps[Given]:
    """`shapes` are the head's keys in world space; `assigned` is the artist's parts on the head, then on `added`."""
    count, own = len(head.vertices), Reference("its own keys", anatomy.face, anatomy.shapes_on_face(shapes))
    wanted = [Mix(name, {name: 1.0}) for name in slider_names(shapes.names)]
    try:
        other = yield from within(analyse(added, anatomy.world_landmarks, model, assigned[count:]), 0, 0.2)
    except FacewrightError:
        other = None  # no skin of their own: they are parts of this face
    if other:
        as_sculpted = TransferSettings(falloff_loops, seam_angle=pi)  # the artist's creases are meant
        return Given((yield from within(rig(other, own, wanted, settings=as_sculpted), 0.2, 1)).shapes, is_skin=True)

    both = _joined(head, added)
    whole = yield from within(analyse(both, anatomy.world_landmarks, model, assigned), 0.2, 0.3)
    if (whole.parts[count:] == Part.STILL).all() and _is_near(anatomy, added):
        insisted = np.where(assigned[count:] == UNASSIGNED, Part.FOLLOWER, assigned[count:])
        whole = yield from within(
            analyse(both, anatomy.world_landmarks, model, np.r_[assigned[:count], insisted]), 0.3, 0.4
        )
    is_new, face = whole.head_vertices() >= count, whole.face
    on_face = whole.shapes_on_face(shapes)
    keys = followed(face, {name: on_face.dense(name, len(face.vertices)) for name in shapes.names}, shapes.names)
    if (rigid := is_new & ~np.isin(face.parts, FOLLOWERS)).any():
        made = whole.shapes_on_face((yield from within(rig(whole, own, wanted), 0.4, 1)).shapes)
        for name, delta in zip(made.names, made.at(np.flatnonzero(rigid)), strict=True):
            keys[name][rigid] = delta
    given = whole.shapes_on_head(Shapes.from_dense({name: delta * is_new[:, None] for name, delta in keys.items()}))
    first = np.searchsorted(given.rows, count)
    if first == len(given.rows):
        raise FacewrightError(
            f"No expression moves {quoted(added.objects)}: it must lie on the face, in the same place as the head"
        )
    return Given(Shapes(given.names, given.rows[first:] - count, given.deltas[:, first:]), is_skin=False)


def _joined(head: Head, added: Head) -> Head:
    count = len(head.vertices)
    return Head(
        np.r_[head.vertices, added.vertices],
        np.r_[head.triangles, added.triangles + count],
        (*head.objects, *added.objects),
        np.r_[head.starts, added.starts[1:] + count],
    )


def _is_near(anatomy: Anatomy, added: Head) -> bool:
    skin = anatomy.face.skin
    points = transformed(anatomy.to_face, added.vertices)
    distances = ProximityQuery(skin.vertices, skin.triangles).closest(points, reach=_NEAR_SKIN).distances
    return bool(distances.min() < _NEAR_SKIN)
