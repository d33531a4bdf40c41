"""Replays of Gymnasium tasks."""

import ctypes.util
import os
import random
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image

import evocore
from evocore_gym import display

GRAPHICS = ("DISPLAY", "WAYLAND_DISPLAY", "MUJOCO_GL", "PYOPENGL_PLATFORM")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="others need no choice of backend")


@pytest.fixture
def painter(corridor):
    class Painter(corridor):
        """Draws its position and a random reward, always into one buffer."""

        metadata = {"render_modes": ["human", "rgb_array"], "render_fps": 25}  # noqa: RUF012
        events = []  # noqa: RUF012

        def __init__(self, render_mode=None):
            super().__init__()
            self.render_mode, self.buffer = render_mode, np.zeros((1, 2, 3), np.uint8)

        def pay(self, action):
            self.buffer[0, 1] = reward = random.randrange(100) + np.random.randint(100)  # noqa: NPY002
            return reward

        def render(self):
            self.events.append(self.render_mode)
            self.buffer[0, 0] = self.position % 256
            return self.buffer

        def close(self):
            self.events.append("closed")

    return Painter


def started(task):
    evolution = evocore.start(env=task, population=4)
    return evolution.experiment.env, evolution.ask()[0]


@pytest.mark.parametrize("mode", [None, "human", "rgb_array"])
def test_frames_are_drawn_when_asked_for_whatever_the_render_mode(painter, task_of, mode):
    task, policy = started(task_of(painter, kwargs={"render_mode": mode}))
    painter.events.clear()
    frames = task.frames(policy, 0)
    first, second = next(frames), next(frames)
    assert (first[0, 0, 0], second[0, 0, 0]) == (0, 1)
    frames.close()
    assert painter.events == ["rgb_array", "rgb_array", "closed"]


def test_a_replay_and_its_caller_keep_their_own_global_generators(painter, task_of):
    def draw():
        return random.random(), np.random.rand()  # noqa: NPY002

    task, policy = started(task_of(painter))
    with evocore.kept_globals():
        evocore.seed_globals(1)
        expected = [draw() for _ in range(7)]
        evocore.seed_globals(1)
        seen = [(int(frame[0, 1, 0]), draw()) for frame in task.frames(policy, 9)]
    rewards, draws = zip(*seen, strict=True)
    assert list(draws) == expected
    assert sum(rewards[1:6]) == task.play(policy.network, np.uint64([9]))[0, 0]


def test_a_long_replay_is_cut_and_closed(painter, task_of):
    painter.length = 900
    task, policy = started(task_of(painter))
    assert len(list(task.frames(policy, 0))) == evocore.MAX_FRAMES
    assert painter.events[-2:] == ["rgb_array", "closed"]


def test_a_task_that_does_not_draw_says_so(corridor, painter, task_of):
    painter.render = lambda self: None
    for kind in (corridor, painter):
        task, policy = started(task_of(kind))
        with pytest.raises(evocore.UsageError, match="no replay"):
            list(task.frames(policy, 0))


@on_linux
def test_the_backend_is_the_users_or_the_first_that_works(monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(display, "_works", lambda backend: False)
    with pytest.raises(evocore.UsageError, match="none of egl, osmesa works"):
        display.prepare_mujoco()
    monkeypatch.setattr(display, "_works", lambda backend: backend != "egl")
    for before, after in (
        ({}, "osmesa"),
        ({"DISPLAY": ":0"}, "glfw"),
        ({"MUJOCO_GL": "egl"}, "egl"),
    ):
        monkeypatch.setattr(os, "environ", before)
        display.prepare_mujoco()
        assert os.environ["MUJOCO_GL"] == after


@on_linux
@pytest.mark.skipif(not ctypes.util.find_library("OSMesa"), reason="OSMesa is not installed")
def test_mujoco_replays_without_a_display():
    pytest.importorskip("mujoco")
    task = "env=gym", "env.id=Hopper-v5", "env.max_steps=5"
    evocore.run(*task, population=4, generations=1, workers=1, out="run")
    headless = {name: value for name, value in os.environ.items() if name not in GRAPHICS}
    subprocess.run([sys.executable, "-m", "evocore", "replay", "run"], env=headless, check=True)
    with Image.open("run/replay.gif") as gif:
        assert np.asarray(gif.convert("RGB")).std() > 10


@pytest.mark.parametrize(("kwargs", "camera"), [({}, 0), ({"camera_id": -1}, -1)])
def test_the_camera_follows_a_mujoco_body_unless_another_was_chosen(kwargs, camera):
    pytest.importorskip("mujoco")
    with gym.make("Walker2d-v5", **kwargs) as env:
        display.follow_the_body(env.unwrapped)
        assert env.unwrapped.mujoco_renderer.camera_id == camera
