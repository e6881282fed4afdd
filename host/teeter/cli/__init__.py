"""The `teeter` command. Each module here adds commands, and imports the heavy libraries only inside them."""

import sys
from typing import Annotated

import typer

from teeter.cli import (
    bench,
    board,
    compare,
    first_run,
    hil,
    identify,
    learn,
    program,
    recordings,
    reproduce,
    serve,
    train,
    tune,
    watch,
)
from teeter.errors import TeeterError

app = typer.Typer(
    help="A two-wheeled robot that learns to balance. Start with `teeter demo`.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for _module in (
    learn,
    train,
    watch,
    compare,
    first_run,
    board,
    program,
    tune,
    recordings,
    identify,
    hil,
    reproduce,
    bench,
    serve,
):
    app.add_typer(_module.app)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"teeter {version('teeter')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    pass


def main() -> None:
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]  # a pipe on Windows has no bars or arrows
    try:
        app(prog_name="teeter")
    except TeeterError as error:
        sys.exit(f"teeter: {error}")
    except OSError as error:
        sys.exit(f"teeter: {error.filename}: {error.strerror}" if error.filename else f"teeter: {error}")
