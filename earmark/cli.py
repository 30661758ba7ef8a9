"""The command line: Django's, with our own help, plain errors, and the database prepared first."""

import ast
import gc
import os
import shutil
import sys
import textwrap
from pathlib import Path

from earmark import __version__
from jobs.garbage import rare_collections

_HEADINGS = {
    "earmark": "Running",
    "annotation": "Music and tags",
    "hits": "Campaigns",
    "modeling": "Models",
    "dashboard": "Sharing",
}
# `restore` must work on a database that is too new to be upgraded.
_NO_UPGRADE = {"help", "restore", "check", "dbshell", "makemigrations", "showmigrations"}


def main() -> None:
    match sys.argv[1:]:
        case [] | ["help" | "--help" | "-h"]:
            print(_help())
        case ["version" | "--version"]:
            print(f"earmark {__version__}")
        case [command, *arguments]:
            try:
                _run(command, arguments)
            except KeyboardInterrupt:
                sys.exit(130)
            except Exception as error:
                if "--traceback" in arguments or not (message := _plain_message(error)):
                    raise
                sys.exit(message)


def _run(command: str, arguments: list[str]) -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "earmark.settings")
    with rare_collections():
        import django
        from django.core.management import execute_from_command_line, get_commands

        django.setup()
        import earmark.celery  # noqa: F401 - makes ours the app that tasks are sent through
        from earmark.upgrading import upgrade
        from jobs.leftovers import clear_scratch

        gc.freeze()  # The loaded code stays, so no later collection need walk it.

    asks_help = {"--help", "-h"} & set(arguments)
    if command in get_commands() and command not in _NO_UPGRADE and not asks_help:
        clear_scratch()
        upgrade()
    execute_from_command_line(["earmark", command, *arguments])


def _plain_message(error: Exception) -> str | None:
    from django.core.exceptions import ImproperlyConfigured

    from jobs.errors import InputError
    from jobs.faults import explain

    if fault := explain(error):
        return f"{fault.message} ({' '.join(str(error).split())})"
    return str(error) if isinstance(error, ImproperlyConfigured | InputError) else None


def _help() -> str:
    """Read from the commands' source, since importing them all takes seconds."""
    root, width = Path(__file__).resolve().parent.parent, shutil.get_terminal_size((120, 0)).columns
    lines = ["usage: earmark COMMAND [OPTIONS]"]
    for app, heading in _HEADINGS.items():
        lines += ["", f"{heading}:"]
        for path in sorted(root.glob(f"{app}/management/commands/[!_]*.py")):
            line = f"  {path.stem:15}{_first_sentence(path)}"
            lines += textwrap.wrap(line, max(width, 60), subsequent_indent=" " * 17)
    return "\n".join([*lines, "", "`earmark COMMAND --help` gives a command's options."])


def _first_sentence(command: Path) -> str:
    for node in ast.walk(ast.parse(command.read_bytes())):
        match node:
            case ast.Assign([ast.Name("help")], ast.Constant(str(text))):
                return text.partition(". ")[0].removesuffix(".")
    return command.stem
