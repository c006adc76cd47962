"""Rig Face: expressions for the selected head."""

from bpy.types import Context

from ...bridge.keys.artists_keys import read_artists_keys
from ...bridge.keys.identity import identity_keys
from ...bridge.keys.shape_keys import write_shapes
from ...bridge.mesh.masks import read_masks, write_masks
from ...bridge.mesh.meshes import read_head
from ...bridge.records.key_record import TRANSFER_STEP
from ...bridge.records.rig_record import RigSetup, write_rig_record
from ...bridge.selection import selected_meshes
from ...formats.landmarks import named_landmarks
from ...settings.root import Report
from ...solver.checks.inspection import inspect_rig
from ...solver.checks.rigged_head import RiggedHead
from ...solver.keys.names import driving_keys
from ...solver.keys.plan import slider_names
from ...solver.library.lending import with_lent_keys
from ...solver.rig import copied_keys, rig, with_kept_keys
from ...solver.steps import Progress, Steps, within
from ...solver.transfer.pipeline import TransferSettings
from ..heads import read_anatomy_job
from ..landmarks.findings import list_findings
from ..landmarks.parts import list_parts
from ..library.choice import choice_report, read_choice, wanted_keys
from ..reports import checks_report
from ..workflow import Workflow

_NOTHING_WRITTEN = "Nothing was written: these keys were all made or edited by hand. Replace Edited Keys replaces them"
_HOLLOW = 'The mouth of "{}" has no inside, so the back of the head shows when it opens'
_BARE = 'The mouth of "{}" has no teeth and no tongue, so it is hollow when it opens'


class RigFace(Workflow):
    needs_rest_pose = True

    def read(self, context: Context) -> None:
        objects, self.choice = selected_meshes(context), read_choice(self.options)
        self.know_head = read_anatomy_job(objects, self.options.landmarks)
        asked_for = {mix.name for mix in wanted_keys(self.options)}
        self.kept = read_artists_keys(read_head(objects), objects, asked_for, self.options.replace_edited)

    def solve(self) -> Steps[None]:
        self.known = yield from within(self.know_head, 0, 0.3)
        yield Progress("Choosing a reference", 0.3)
        anatomy, in_betweens, settings = self.known.anatomy, self.options.in_betweens, self.settings(TransferSettings)
        self.chosen = chosen = self.choice.choose(anatomy.face, wanted_keys(self.options))
        wanted = wanted_keys(self.options, chosen.reference.shapes.names)
        made = yield from within(rig(anatomy, chosen.reference, wanted, in_betweens, settings), 0.3, 0.85)
        gaps = {mix.name: mix for mix in wanted if mix.name in chosen.lendable and mix.name in made.left_out}
        if chosen.lender and gaps:
            lending = rig(anatomy, chosen.lender, list(gaps.values()), in_betweens, settings)
            made = yield from within(with_lent_keys(made, lending, list(gaps)), 0.85, 0.85)
        self.rig = with_kept_keys(made, anatomy, self.kept.shapes, self.kept.spans, wanted)
        self.lent = [name for name in gaps if name in self.rig.shapes.names]
        yield Progress("Looking at the result", 0.85)
        rigged = RiggedHead(self.known.head, self.known.paint, anatomy, self.rig.shapes, copied_keys(wanted))
        self.inspection = yield from within(inspect_rig(rigged, self.rig.checks), 0.85, 1)

    def write(self, context: Context) -> Report:
        known, chosen, rig, lent, spellings = self.known, self.chosen, self.rig, self.lent, self.kept.spellings
        skin, landmarks = known.skin_object, known.anatomy.world_landmarks
        halved = spellings.halved.keys() & set(rig.shapes.names)
        shapes = rig.shapes.only([name for name in rig.shapes.names if not halved & {name, *driving_keys(name)}])
        edited = self.options.replace_edited
        written = write_shapes(
            known.head, shapes, TRANSFER_STEP, replace_edited=edited, drop_outdated=True, main=skin, spellings=spellings
        )
        for obj, halves in (pair for name in sorted(halved) for pair in spellings.halved[name].items()):
            written.kept.setdefault(obj, []).extend(halves)
        if masks := {spellings.own(skin, key): mask for key, mask in rig.masks.items()}:
            present = read_masks(known.head, list(masks)).values
            write_masks(known.head, {key: mask for key, mask in masks.items() if key not in present}, skin, False)
        identity = {key.name for name in known.head.objects for key in identity_keys(context.scene.objects[name])}
        setup = RigSetup(self.options.falloff_loops, known.part_objects)
        write_rig_record(context.scene.objects[skin], chosen.reference.name, landmarks, setup, sorted(identity))
        list_parts(context, known)
        sliders = {spellings.own(skin, name) for name in slider_names(shapes.names)} & set(written.keys)
        made = f"{len(sliders)} expressions on {', '.join(written.objects)}, from {chosen.label}"
        checks = {name: check for name, check in self.inspection.checks.items() if written.keys or not check.passed}
        findings = list_findings(context, known, checks)
        inside = _HOLLOW if self.inspection.is_hollow else _BARE
        lender = chosen.lender and chosen.lender.name
        return {
            "summary": made if written.keys else _NOTHING_WRITTEN,
            **choice_report(chosen),
            "lent": dict.fromkeys(lent, lender),
            "landmarks": named_landmarks(landmarks),
            "keys": written.keys,
            "objects": written.objects,
            "kept": written.kept,
            "left_out": rig.left_out,
            "limited": rig.limited,
            "checks": checks_report(checks, known.head),
            "doubts": findings["doubts"],
            "warnings": [
                *known.warnings,
                *chosen.warnings,
                *([f'Taken from "{lender}", as "{chosen.label}" lacks it: {", ".join(lent)}'] if lent else []),
                *written.warnings,
                *_by_reason("Left out", rig.left_out),
                *_by_reason("Limited", rig.limited),
                *([inside.format(skin)] if self.inspection.is_hollow or self.inspection.is_bare else []),
                *findings["warnings"],
            ],
        }


def _by_reason(what: str, reasons: dict[str, str]) -> list[str]:
    return [
        f"{what} because {reason}: {', '.join(name for name in reasons if reasons[name] == reason)}"
        for reason in dict.fromkeys(reasons.values())
    ]
