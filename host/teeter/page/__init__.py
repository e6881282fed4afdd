"""The phone page. `flash` puts it together from the files in this folder, and the robot serves it."""

import html
import json
import re
from pathlib import Path
from string import Template
from typing import Any

from teeter.link import reasons
from teeter.link.progress import TRENDS
from teeter.page.shrinking import shrink
from teeter_firmware.agent import plan
from teeter_firmware.control.history import History
from teeter_firmware.control.judge import PROVED
from teeter_firmware.control.memory import Memory
from teeter_firmware.link import protocol
from teeter_firmware.link.status import StatusWords
from teeter_firmware.records import declared, size
from teeter_firmware.units import ONE

FOLDER = Path(__file__).parent
SCRIPTS = ("link.js", "view.js", "controls.js", "program.js", "learning.js", "policy.js", "main.js")
LOADER, PAGE = "/teeter/loader.html", "/teeter/page.html"
POSTURES = ("tilted", "rolling")  # reasons for not arming that a hand cures at once


def page_files() -> dict[str, bytes]:
    """By their paths on the board."""
    script = "\n".join(map(_read, SCRIPTS))
    script = re.sub(r"\bP\.(\w+)", lambda match: str(getattr(protocol, match[1])), script)
    script = shrink(f"const facts = {_facts(script)};\n{script}")
    style = re.sub(r"\s*([{};,])\s*|(?<=:) ", lambda match: match[1] or "", _unindented("page.css"))
    page = Template(_unindented("page.html")).substitute(style=style, script=script)
    return {LOADER: _unindented("loader.html").encode(), PAGE: page.encode()}


def _read(name: str) -> str:
    """Without comments."""
    return re.sub(r"(?m)(^|  )// .*", "", (FOLDER / name).read_text("utf-8"))


def _unindented(name: str) -> str:
    return re.sub(r"\s*\n\s*", "\n", _read(name)).strip()


def _facts(script: str) -> str:
    """What the script uses of the firmware's records, and the words for each fault."""
    words = set(re.findall(r"\w+", script))

    def used(names: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in names.items() if name in words}

    def layout(record: Any) -> dict[str, Any]:
        return {name: [at, declared(at).scale, size(at)] for name, at in used(record.fields).items()}

    blockers = [(1 << bit, name) for bit in range(30) for name in reasons.blockers(1 << bit)]
    records = plan.Plan, plan.Feature, plan.Term, plan.Subgoal, plan.Grid, plan.SmoothGrid, plan.Axis, plan.Condition
    offsets = {record.__name__: used(record.fields) | {"words": size(record)} for record in records}
    facts = {
        "status": layout(StatusWords),
        "history": layout(History),
        "plan": offsets | {name: value for name, value in used(vars(plan)).items() if name.isupper()},
        "one": ONE,
        "speed_scale": declared(Memory.command.speed).scale,
        "turn_scale": declared(Memory.command.turn).scale,
        "tilt_scale": declared(Memory.state.tilt).scale,
        "rate_scale": declared(Memory.state.rate).scale,
        "proved": PROVED,
        "trends": TRENDS,
        "stops": reasons.STOPS,
        "blockers": blockers,
        "postures": POSTURES,
        "reasons": {name: _words(name) for name in (*reasons.STOPS.values(), *dict(blockers).values())},
    }
    return json.dumps(facts, separators=(",", ":"), ensure_ascii=False)


def _words(name: str) -> list[str]:
    texts = (html.escape(text.replace("Run `teeter arm`", "Tap Arm"), quote=False) for text in reasons.REASONS[name])
    return [re.sub(r"`(.*?)`", r"<code>\1</code>", text) for text in texts]
