"""The build back end for pip: scikit-build-core, in the portable environment."""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path

from scikit_build_core import build
from scikit_build_core.build import build_sdist, prepare_metadata_for_build_wheel

__all__ = ["build_sdist", "build_wheel", "prepare_metadata_for_build_wheel"]


def build_wheel(
    wheel_directory: str,
    config_settings: dict[str, list[str] | str] | None = None,
    metadata_directory: str | None = None,
) -> str:
    environment = Path(".env-portable").resolve()
    subprocess.run([sys.executable, "packaging/environment.py", "portable", environment], check=True)
    os.environ["PATH"] += f":{environment}/bin"
    os.environ["CMAKE_EXECUTABLE"] = f"{environment}/bin/cmake"
    settings: dict[str, list[str] | str] = {
        "cmake.define.CMAKE_TOOLCHAIN_FILE": str(Path("cmake/Environment.cmake").resolve()),
        "cmake.define.DPTAB_ENVIRONMENT": str(environment),
        "cmake.define.DPTAB_PORTABLE": "ON",
        **(config_settings or {}),
    }
    return str(build.build_wheel(wheel_directory, settings, metadata_directory))
