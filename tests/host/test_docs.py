"""Every command in the manual runs, on a simulated board and at a small size, and every link leads somewhere.

Each page has a folder of its own. Without --accept, a page is run as far as its first slow command, and the rest of its
commands are only parsed.
"""

import re
import shlex
import shutil
import signal
import subprocess
import sys
from functools import partialmethod
from itertools import pairwise
from pathlib import Path
from unittest.mock import patch

import pytest
import typer
from support import ROOT
from textual.app import App

from teeter.cli import app

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
KIT = ROOT / "host" / "teeter" / "robots" / "kit.toml"
SLOW = {"bench", "calibrate", "compare", "demo", "flash", "hil", "identify", "learn", "reproduce", "serve", "watch"}
SLOW |= {"evaluate", "emu", "--mujoco", "bicycle-goal", "pytest", "python"}
SMALL = {"--agents": 1, "--seeds": 2, "--runs": 1, "--rides": 1, "--trials": 30, "--steps": 20_000, "--seconds": 2}
FULL_LENGTH = {"identify", "train"}  # what follows them needs all their seconds
READS_A_FILE = {"upload", "evaluate", "plot", "replay", "run", "--table", "--program"}

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def commands_in(language, block):
    """All the lines of a shell block; in a block that shows output or has no language, those that look like one."""
    lines = [line.strip() for line in block.replace("\\\n", " ").splitlines()]
    if language not in ("sh", "bash", "shell"):
        start = r"\$ |(teeter|make|pytest|python3?|pip|mpremote) " if language in ("", "console") else r"\$ "
        lines = [line for line in lines if re.match(start, line)]
    return [words for line in lines if (words := shlex.split(line.removeprefix("$ "), comments=True))]


def command_for(words):
    """The command that the words after `teeter` name, and the words that are left."""
    command = typer.main.get_command(app)
    while words and hasattr(command, "commands") and not words[0].startswith("-"):
        assert words[0] in command.commands, f"there is no command {words[0]}"
        command, words = command.commands[words[0]], words[1:]
    return command, words


def options_of(command):
    return {"--help"} | {name for each in command.params for name in (*each.opts, *each.secondary_opts)}


def with_option(words, name, value=None):
    """With that value in place of any that they give, or without the option."""
    at = words.index(name) if name in words else len(words)
    return [*words[:at], *words[at + 2 :], *([] if value is None else [name, str(value)])]


def simulated(words, option):
    return words if "emu" in words else with_option(words, option, "sim")


class Reader:
    """Follows one page, in the present folder."""

    def __init__(self, table, patient):
        self.table, self.patient, self.gave_up, self.last_python = table, patient, False, ""
        shutil.copytree(ROOT / "examples", "examples")
        shutil.copy(KIT, "robot.toml")

    def read(self, language, block):
        if (named := re.match(r"# (\w+\.\w+)\n", block)) and named[1] != "robot.toml":
            Path(named[1]).write_text(block)
        self.last_python = block if language == "python" else self.last_python
        for program, *words in commands_in(language, block):
            assert program in ("teeter", "python", "pytest", "make"), f"this test cannot run {program}"
            self.gave_up |= not self.patient and bool(SLOW & {program, *words})
            getattr(self, program)(words)

    def teeter(self, words):
        command, rest = command_for(words)
        if {"--help", "--version"} & set(words) or not self.gave_up:
            self._provide(words)
            self._run(self._small(words, command))
        else:
            command.make_parser(typer.Context(command)).parse_args(list(rest))

    def _small(self, words, command):
        options = options_of(command)
        words = simulated(words, "--port") if "--port" in options else words
        for option in options & set(SMALL) - ({"--seconds"} if words[0] in FULL_LENGTH else set()):
            least = next(getattr(each.type, "min", 0) for each in command.params if option in each.opts)
            words = with_option(words, option, max(SMALL[option], least or 0))
        if words[0] == "watch" and "-o" not in words:  # there is no screen
            words = [*words, "-o", "film.gif"]
        return with_option(with_option(words, "--tcp-port"), "--page-port")  # any that are free

    def _provide(self, words):
        """What a reader would have from an earlier page."""
        for before, name in pairwise(words):
            if READS_A_FILE & {words[0], before} and before != "-o" and re.fullmatch(r"[\w-]+\.\w+", name):
                if name.endswith((".mcap", ".csv")) and not Path(name).exists():
                    self._run(["record", "-o", name, "--seconds", "2", "--arm", "--port", "sim"])
                elif name.endswith((".table", ".py")) and not Path(name).exists():
                    shutil.copy(self.table() if name.endswith(".table") else "examples/square.py", name)

    def _run(self, words):
        if words[0] == "serve":
            return serve(words)
        if words[0] == "init":
            Path(words[1]).unlink(missing_ok=True)
        print("$ teeter", shlex.join(words))
        at_a_terminal = {"isatty": lambda: words[0] == "tune"}
        with patch.multiple(sys.stdin, **at_a_terminal), patch.multiple(sys.stderr, **at_a_terminal):
            assert not app(words, prog_name="teeter", standalone_mode=False)
        if words[0] == "init":  # the reader puts a robot's figures in it
            shutil.copy(KIT, words[1])

    def python(self, words):
        if words[0].endswith(".py") and not Path(words[0]).exists():
            Path(words[0]).write_text(self.last_python)
        self._process(sys.executable, *words)

    def pytest(self, words):
        if any(word.startswith("tests/") for word in words):  # they are run with the rest
            self._process(sys.executable, "-m", "pytest", "--collect-only", *with_option(words, "--port"), cwd=ROOT)
        else:
            self._process(sys.executable, "-m", "pytest", *simulated(words, "--teeter-port"))

    def make(self, words):
        """Its `teeter` commands are run. The rest set up and run these tests."""
        recipe = subprocess.check_output(["make", "--dry-run", *words], cwd=ROOT, text=True)
        self.read("sh", "\n".join(re.findall(r"bin/(teeter .*)", recipe)))

    def _process(self, *command, cwd=None):
        if not self.gave_up:
            done = subprocess.run(command, capture_output=True, text=True, cwd=cwd, timeout=500)
            assert done.returncode == 0, f"{shlex.join(command)}\n{done.stdout}{done.stderr}"


def serve(words):
    """Until it has said where it is, and then Ctrl-C."""
    command = [sys.executable, "-u", "-m", "teeter", *words]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stdin=subprocess.DEVNULL, text=True) as server:
        try:
            assert any("127.0.0.1" in line for line in server.stdout), shlex.join(words)
            server.send_signal(signal.SIGINT)
            server.communicate(timeout=60)
        finally:
            server.kill()


async def leave_at_once(pilot):
    await pilot.pause(0.5)
    await pilot.exit(None)


@every_page
def test_its_commands_run(page, tmp_path, monkeypatch, trained, count):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("serial.tools.list_ports.comports", list)  # whatever is plugged into this computer
    monkeypatch.setattr(App, "run", partialmethod(App.run, headless=True, auto_pilot=leave_at_once))
    reader = Reader(trained, patient=count(False, True))
    for language, block in BLOCK.findall(page.read_text(encoding="utf-8")):
        reader.read(language, block)


@every_page
def test_the_commands_and_options_in_its_text_exist(page):
    for mention in re.findall(r"`teeter ([^`]+)`", BLOCK.sub("", page.read_text(encoding="utf-8"))):
        words = [word for word in re.split(r"[\s\[\]=]+", mention) if word and not word.isupper()]
        command, rest = command_for(words)
        assert {word for word in rest if re.match("--?[a-z]", word)} <= options_of(command), mention


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text(encoding="utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_its_links_lead_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", BLOCK.sub("", page.read_text(encoding="utf-8"))):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        broken += [link] * (not target.exists() or bool(anchor and anchor not in anchors(target)))
    assert not broken


def test_the_readme_leads_to_every_page_and_every_picture_is_shown():
    readme, *rest = (page.read_text(encoding="utf-8") for page in PAGES)
    assert not [page.name for page in PAGES[1:] if f"(docs/{page.name}" not in readme]
    assert not [path.name for path in (ROOT / "docs" / "images").iterdir() if path.name not in readme + "".join(rest)]
