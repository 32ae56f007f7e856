"""Tells PyPI's LAMMPS where the deepmd/tab plugin is, and starts the dptab command."""

import os
import sys
from pathlib import Path

_PREFIX = Path(__file__).resolve().parent


def plugin_folder() -> str:
    """The folder to put on LAMMPS_PLUGIN_PATH."""
    return str(_PREFIX / "lib" / "dptab")


def main() -> None:
    os.execv(_PREFIX / "bin" / "dptab", ["dptab", *sys.argv[1:]])
