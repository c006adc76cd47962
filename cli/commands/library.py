"""`facewright library list | show | match | add | rename | tag | remove`"""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path

from ...formats.expression_folders import stands_for_folder
from ...formats.files import write_json
from ...formats.name_lists import join_names
from ...settings.library_list import attributes_text, classes_text
from .. import calls, reference_flags
from ..outputs import require_safe_outputs
from ..terminal import Terminal


def add_parser(commands: calls.Commands) -> None:
    library = commands.add_parser("library", help="list, match, add and manage references")
    actions = library.add_subparsers(required=True, metavar="ACTION")

    parser = calls.add_command(actions, "list", _list, "list the starter heads and your own references")
    calls.add_operator_flags(parser, "list_references", skip={"name"})
    _add_json_flag(parser)

    parser = calls.add_command(actions, "show", _show, "print all that is known of one reference, as JSON")
    parser.add_argument("name", metavar="NAME")
    calls.add_operator_flags(parser, "list_references", skip={"name"})

    parser = calls.add_command(actions, "match", _match, "rank the references by their likeness to a head")
    calls.add_scene_arguments(parser, output=False)
    reference_flags.add_keys_flag(parser, "arkit")
    reference_flags.add_flags(parser, "match_references")
    _add_json_flag(parser)

    parser = calls.add_command(actions, "add", _add, "add a rigged head, or a folder of meshes with one neutral")
    calls.add_scene_arguments(parser, "SOURCE", output=False)
    reference_flags.add_flags(parser, "add_reference", skip={"filepath"})
    parser.add_argument("--report", type=Path, metavar="F.json", help="write the report as JSON")

    parser = calls.add_command(actions, "rename", _edit, "give one of your references another name")
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("new_name", metavar="NEW_NAME")
    calls.add_operator_flags(
        parser, "edit_reference", skip={"name", "new_name", "attributes", "tag", "untag", "credit"}
    )

    parser = calls.add_command(actions, "tag", _edit, "change the attributes or the credit of one of your references")
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("--attribute", nargs="+", action="extend", metavar="K=V", help="add or change this attribute")
    calls.add_operator_flags(parser, "edit_reference", skip={"name", "new_name", "tag"})

    parser = calls.add_command(actions, "remove", _remove, "delete one of your references")
    parser.add_argument("name", metavar="NAME")
    calls.add_operator_flags(parser, "remove_reference", skip={"name"})


def _add_json_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print a JSON list instead of a table")


def _list(args: argparse.Namespace, terminal: Terminal) -> None:
    report = calls.call("list_references", **calls.operator_options(args, "list_references"))
    rows, table = calls.warned(terminal, report)["references"], [["name", "from", "keys", "bones", "attributes"]]
    for row in rows:
        origin = "starter" if row["starter"] else "yours"
        table.append([row["name"], origin, row["keys"], row["bones"], attributes_text(row["attributes"])])
    terminal.result(_json(rows) if args.json else _table(table))


def _show(args: argparse.Namespace, terminal: Terminal) -> None:
    report = calls.call("list_references", **calls.operator_options(args, "list_references"))
    terminal.result(_json(report["references"][0]))


def _match(args: argparse.Namespace, terminal: Terminal) -> None:
    options = reference_flags.options(args, "match_references")
    report = calls.warned(terminal, calls.call("match_references", calls.open_meshes(args), **options))
    rows = report["references"]
    if args.json:
        terminal.result(_json(rows))
        return
    errors = [name for name in ("landmark_error", "vertex_error") if rows[0][name] is not None]
    table = [["name", "score", *rows[0]["offsets"], *errors, "attributes"]]
    for row in rows:
        figures = [row["score"], *row["offsets"].values(), *(row[name] for name in errors)]
        table.append([row["name"], *(f"{figure:.2f}" for figure in figures), attributes_text(row["attributes"])])
    terminal.result(f"{_table(table)}\nThe head: {classes_text(report['classes'])}\n{report['summary']}")


def _add(args: argparse.Namespace, terminal: Terminal) -> None:
    require_safe_outputs(args)
    options = reference_flags.options(args, "add_reference")
    if args.input.is_dir() or stands_for_folder(args.input):
        report = calls.call("add_reference", filepath=str(args.input.resolve()), **options)
    else:
        report = calls.call("add_reference", calls.open_meshes(args), **{"name": args.input.stem, **options})
    if args.report:
        write_json(args.report, report)
    terminal.result(calls.warned(terminal, report)["summary"])


def _edit(args: argparse.Namespace, terminal: Terminal) -> None:
    tags = join_names(getattr(args, "attribute", None) or ())
    terminal.result(calls.call("edit_reference", tag=tags, **calls.operator_options(args, "edit_reference"))["summary"])


def _remove(args: argparse.Namespace, terminal: Terminal) -> None:
    terminal.result(calls.call("remove_reference", **calls.operator_options(args, "remove_reference"))["summary"])


def _json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


def _table(rows: Sequence[Sequence[object]]) -> str:
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, map(str, row), widths)).rstrip() for row in rows)
