"""The command-line options that say how a table is read. Its errors suggest them by name."""

import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from annotation.questions import read_questions
from annotation.tables import ROLES, Kind
from annotation.tables.formats import FORMATS
from annotation.text import decode
from jobs.errors import InputError


def add_reading_arguments(parser: ArgumentParser, *, scope: str | None = None) -> None:
    """`scope` says which file a correction applies to."""
    add = parser.add_argument
    add("--questions", metavar="FILE", help="A task as JSON. Each key names a column.")
    add("--recording", metavar="TRACK", help="The track of a file that covers one recording.")
    add("--from", dest="format", metavar="FORMAT", help=f"One of {', '.join(FORMATS)}.")
    add = parser.add_argument_group("correcting a guess", scope).add_argument
    roles = ", ".join([*ROLES["tags"], "ignore"])
    many: dict[str, Any] = {"action": "append", "default": []}
    add("--column", metavar="NAME=ROLE", help=f"Roles in a table of tags: {roles}.", **many)
    add("--header-row", metavar="N", help="The header's row; 0 if there is none.", **many)
    add("--sheet", metavar="NAME", help="A workbook's sheet.", **many)
    add("--encoding", metavar="NAME", help="Such as cp1251 or shift_jis.", **many)
    add("--decimal", metavar="MARK", help="The decimal mark: . or ,", **many)


def reading_options(kinds: list[Kind], options: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """For each kind of file that was given, the fields of its `ReadOptions`."""
    corrections = _corrections(kinds, options)
    if about_tags := _about_tags(options):
        if "tags" not in kinds:
            raise InputError("--questions, --from and --recording describe a file of tags.")
        corrections["tags"] |= about_tags
    return corrections


def _about_tags(options: dict[str, Any]) -> dict[str, Any]:
    chosen = {name: options[name] for name in ("format", "recording") if options[name]}
    if name := options["questions"]:
        try:
            chosen["questions"] = json.loads(decode(Path(name).read_bytes())[0])
        except OSError as error:
            raise InputError(f"{name} cannot be read: {error.strerror}.") from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"{name} is not valid JSON: {error}.") from None
        read_questions(chosen["questions"], verify=False)
    return chosen


def _corrections(kinds: list[Kind], options: dict[str, Any]) -> dict[str, dict[str, Any]]:
    chosen: dict[str, dict[str, Any]] = {kind: {} for kind in kinds}
    for option in ("column", "header_row", "sheet", "encoding", "decimal"):
        for value in options[option]:
            kind, colon, rest = value.partition(":")
            kind, value = (kind, rest) if colon and kind in chosen else (kinds[0], value)
            if option == "column":
                name, equals, role = value.rpartition("=")
                if not equals:
                    raise InputError(f"--column takes NAME=ROLE, such as “{value}=user”.")
                chosen[kind].setdefault("columns", {})[name.strip()] = role.strip().lower()
            elif option == "header_row":
                if not value.isdecimal():
                    raise InputError(f"--header-row takes a row's number, not “{value}”.")
                chosen[kind][option] = int(value)
            else:
                chosen[kind][option] = value
    return chosen
