"""Rig Face: expressions for the selected head."""

from dataclasses import asdict
from typing import TYPE_CHECKING, NamedTuple

from bpy.types import Context

from ..bridge.selection import selected_meshes
from ..formats.name_lists import split_names
from ..settings.rig_options import RigOptions
from ..solver.keys.names import ARKIT, driving_keys
from ..solver.steps import Progress, Steps, within
from .head_anatomy import KnownHead, LandmarksOption, read_anatomy_job
from .parts import list_parts
from .reference_choice import read_choice
from .runner import JobOperator, Report
from .wanted_keys import wanted_keys

if TYPE_CHECKING:
    from ..bridge.keys.spellings import Spellings
    from ..formats.library_choice import Chosen
    from ..solver.constraints.checks import Check
    from ..solver.rig import FaceRig


_NOTHING_WRITTEN = "Nothing was written: these keys were all made or edited by hand. Replace Edited Keys replaces them"


class Rigged(NamedTuple):
    known: KnownHead
    chosen: "Chosen"
    rig: "FaceRig"
    lent: list[str]
    spellings: "Spellings"


class FACEWRIGHT_OT_rig_face(LandmarksOption, RigOptions, JobOperator):
    """Give the selected head its expressions as shape keys"""

    bl_idname = "facewright.rig_face"
    bl_label = "Rig Face"
    needs_rest_pose = True

    def read(self, context: Context) -> Steps[Rigged]:
        from ..bridge.keys.artists_keys import read_artists_keys
        from ..bridge.mesh.meshes import read_head
        from ..solver.library.lending import with_lent_keys
        from ..solver.rig import rig, with_kept_keys
        from ..solver.transfer.pipeline import TransferSettings

        choice, objects = read_choice(self), selected_meshes(context)
        know_head = read_anatomy_job(objects, self.landmarks)
        sets, singles = set(self.key_sets), split_names(self.single_keys)
        in_betweens, settings = self.in_betweens, self.settings(TransferSettings)
        asked_for = {mix.name for mix in wanted_keys(sets, singles, ARKIT)}
        kept = read_artists_keys(read_head(objects), objects, asked_for, self.replace_edited)

        def job() -> Steps[Rigged]:
            known = yield from within(know_head, 0, 0.3)
            yield Progress("Choosing a reference", 0.3)
            chosen = choice.choose(known.anatomy.face, wanted_keys(sets, singles, ARKIT))
            wanted = wanted_keys(sets, singles, chosen.reference.shapes.names)
            made = yield from within(rig(known.anatomy, chosen.reference, wanted, in_betweens, settings), 0.3, 1)
            gaps = {mix.name: mix for mix in wanted if mix.name in chosen.lendable and mix.name in made.left_out}
            if chosen.lender and gaps:
                lending = rig(known.anatomy, chosen.lender, list(gaps.values()), in_betweens, settings)
                made = yield from within(with_lent_keys(made, lending, list(gaps)), 1, 1)
            made = with_kept_keys(made, known.anatomy, kept.shapes, kept.spans, wanted)
            return Rigged(known, chosen, made, [name for name in gaps if name in made.shapes.names], kept.spellings)

        return job()

    def write(self, context: Context, result: Rigged) -> Report:
        from ..bridge.keys.identity import identity_keys
        from ..bridge.keys.shape_keys import write_shapes
        from ..bridge.mesh.masks import read_masks, write_masks
        from ..bridge.records.key_record import TRANSFER_STEP
        from ..bridge.records.rig_record import write_rig_record
        from ..formats.landmarks import named_landmarks
        from ..solver.keys.plan import slider_names

        known, chosen, rig, lent, spellings = result
        skin, landmarks = known.skin_object, known.anatomy.world_landmarks
        halved = spellings.halved.keys() & set(rig.shapes.names)
        shapes = rig.shapes.only([name for name in rig.shapes.names if not halved & {name, *driving_keys(name)}])
        options = {"replace_edited": self.replace_edited, "drop_outdated": True, "main": skin, "spellings": spellings}
        written = write_shapes(known.head, shapes, TRANSFER_STEP, **options)
        for obj, halves in (pair for name in sorted(halved) for pair in spellings.halved[name].items()):
            written.kept.setdefault(obj, []).extend(halves)
        if masks := {spellings.own(skin, key): mask for key, mask in rig.masks.items()}:
            present = read_masks(known.head, list(masks)).values
            write_masks(known.head, {key: mask for key, mask in masks.items() if key not in present}, skin, False)
        identity = {key.name for name in known.head.objects for key in identity_keys(context.scene.objects[name])}
        write_rig_record(context.scene.objects[skin], chosen.reference.name, landmarks, sorted(identity))
        list_parts(context, known)
        sliders = {spellings.own(skin, name) for name in slider_names(shapes.names)} & set(written.keys)
        made = f"{len(sliders)} expressions on {', '.join(written.objects)}, from {chosen.label}"
        checks = {name: check for name, check in rig.checks.items() if written.keys or not check.passed}
        lender = chosen.lender and chosen.lender.name
        return {
            "summary": made if written.keys else _NOTHING_WRITTEN,
            **chosen.report,
            "lent": dict.fromkeys(lent, lender),
            "landmarks": named_landmarks(landmarks),
            "keys": written.keys,
            "objects": written.objects,
            "kept": written.kept,
            "left_out": rig.left_out,
            "limited": rig.limited,
            "checks": checks_report(checks),
            "warnings": [
                *known.warnings,
                *chosen.warnings,
                *([f'Taken from "{lender}", as "{chosen.label}" lacks it: {", ".join(lent)}'] if lent else []),
                *written.warnings,
                *_by_reason("Left out", rig.left_out),
                *_by_reason("Limited", rig.limited),
                *failed_checks(rig.checks),
            ],
        }


def checks_report(checks: dict[str, "Check"]) -> Report:
    return {
        name: {**asdict(check), "value": round(check.value, 3), "passed": check.passed}
        for name, check in checks.items()
    }


def failed_checks(checks: dict[str, "Check"]) -> list[str]:
    failed = [check for check in checks.values() if not check.passed]
    return [f"{check.label}: {check.value:.2f} {check.unit}, above {check.limit:g}" for check in failed]


def _by_reason(what: str, reasons: dict[str, str]) -> list[str]:
    return [
        f"{what} because {reason}: {', '.join(name for name in reasons if reasons[name] == reason)}"
        for reason in dict.fromkeys(reasons.values())
    ]


CLASSES = (FACEWRIGHT_OT_rig_face,)
