"""Compiles the lowered firmware for a chip with mpy-cross."""

import subprocess
import tempfile
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path

import mpy_cross

from teeter.errors import TeeterError
from teeter.install.packing import pack
from teeter.install.selection import Selection
from teeter_lowering.cache import kept, lowered
from teeter_lowering.scopes import PACKAGE, module_paths


@cache
def compile_firmware(architecture: str, packed_for: Selection | None = None) -> dict[str, bytes]:
    """Each .mpy file, by its path in the firmware's folder.

    Packed for one robot, it takes less memory, but its tracebacks cannot be read.
    """
    built, compiler = {}, version("mpy-cross")
    texts = lowered("thumb" if architecture.startswith("arm") else "chip")
    if packed_for:
        packer = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
        texts = kept([texts, packed_for, packer], partial(pack, texts, packed_for))
    packages = {name.rpartition(".")[0] for name in module_paths()}
    for name, text in texts.items():
        path = "/".join([*name.split("."), *["__init__"] * (name in packages)]).removeprefix(f"{PACKAGE}/")
        arguments = text, "packed.py" if packed_for else f"{path}.py", architecture, not packed_for
        built[f"{path}.mpy"] = kept([*arguments, compiler], partial(compile_module, *arguments))
    return built


def compile_module(source: str, name: str, architecture: str, line_numbers: bool = True) -> bytes:
    """`name` is what a traceback calls the file, and `architecture` is a `-march` of mpy-cross."""
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, "module.py")
        draft.write_text(source, encoding="utf-8")
        arguments = f"-march={architecture}", "-O0" if line_numbers else "-O3", "-s", name, str(draft)
        compiler = mpy_cross.run(*arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        output = compiler.communicate()[0]
        if compiler.returncode:
            raise TeeterError(f"mpy-cross could not compile {name}:\n{output.replace(str(draft), name)}")
        return draft.with_suffix(".mpy").read_bytes()
