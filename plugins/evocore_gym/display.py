"""Lets tasks draw on a machine without a display."""

import os
import subprocess
import sys
from typing import Any

from evocore import UsageError

PROBE = """
import mujoco
context = mujoco.GLContext(8, 8)
context.make_current()
mujoco.MjrContext(mujoco.MjModel.from_xml_string("<mujoco/>"), 100)
"""
PROBE_SECONDS = 60


def prepare_pygame() -> None:
    """Has pygame open no window and no sound device, unless the user chose drivers."""
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
    os.environ.setdefault("SDL_AUDIODRIVER", "dummy")


def prepare_mujoco() -> None:
    """Sets `MUJOCO_GL` to a backend that works, unless the user chose one.

    Gymnasium reads it when a task first draws.
    """
    if sys.platform != "linux" or os.environ.get("MUJOCO_GL"):
        return
    backends = ["egl", "osmesa"]
    if os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"):
        backends.insert(0, "glfw")
    for backend in backends:
        if _works(backend):
            os.environ["MUJOCO_GL"] = backend
            return
    raise UsageError(
        f"MuJoCo cannot draw here: none of {', '.join(backends)} works. Install EGL or OSMesa "
        "(on Debian and Ubuntu, the package libosmesa6), or replay on a machine with a display."
    )


def follow_the_body(env: Any) -> None:
    """Uses a MuJoCo model's camera "track", unless the user chose one.

    Gymnasium 1.4 leaves its camera standing, so that a walker soon leaves the picture.
    """
    if getattr(env, "camera_name", "") is None and env.camera_id is None:
        for index in range(env.model.ncam):
            if env.model.camera(index).name == "track":
                env.mujoco_renderer.camera_id = index


def _works(backend: str) -> bool:
    """Tries it in another process: a backend that fails can crash, or spoil the next one."""
    try:
        probe = subprocess.run(
            [sys.executable, "-P", "-c", PROBE],
            env=os.environ | {"MUJOCO_GL": backend},
            capture_output=True,
            timeout=PROBE_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return False
    return probe.returncode == 0
