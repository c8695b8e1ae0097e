"""Builds release 0.1.0 from this repository's history. It needs libinih-dev."""

import subprocess
from pathlib import Path

from harness import ROOT, output_of

RELEASE = "8e7da69ccb7218f864d6f8ff35b093bceefa9985"


def build_release(folder: Path, *options: str) -> Path:
    """Returns the path of its program. The options are meson's."""
    if not (folder / "build").exists():
        folder.mkdir(exist_ok=True)
        source = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, check=True, stdout=subprocess.PIPE)
        subprocess.run(["tar", "-x"], input=source.stdout, cwd=folder, check=True)
        output_of(["meson", "setup", *options, "build"], folder)
    output_of(["ninja", "-C", "build", "perfward", "src/vgtool/perfward-exact"], folder)
    return folder / "build/perfward"
