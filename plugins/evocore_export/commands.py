"""The subcommands `replay` and `export`."""

import argparse
import io
from pathlib import Path

from evocore import (
    FRAME_RATE,
    Array,
    EvocoreError,
    Run,
    UsageError,
    find_runs,
    fresh_keys,
    load_policy,
    reopen,
)
from evocore_export.extras import require
from evocore_export.python_file import to_python

LAST_FRAME_MS = 1000  # a pause before the GIF starts again


def replay(arguments: list[str]) -> None:
    """Write a GIF of the champion. seed= picks the episode, and env.* values change the task."""
    parser = argparse.ArgumentParser("python -m evocore replay", description=replay.__doc__)
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("overrides", nargs="*", default=[], metavar="key=value")
    parser.add_argument("--out", type=Path, metavar="FILE", help="default: DIR/replay.gif")
    options = parser.parse_intermixed_args(arguments)
    if options.out and options.out.suffix.lower() != ".gif":
        raise UsageError(f"--out names the GIF itself. Try {options.out / 'replay.gif'}.")
    run = _one_run(options.folder)
    experiment = reopen(run, *options.overrides)
    frames = experiment.env.frames(run.champion, int(fresh_keys(experiment)[0, 0]))
    _write(options.out or run.path / "replay.gif", to_gif(frames))


def export(arguments: list[str]) -> None:
    """Write the champion as a Python file without dependencies, and as ONNX."""
    parser = argparse.ArgumentParser("python -m evocore export", description=export.__doc__)
    parser.add_argument("folder", type=Path, metavar="DIR", help="a run, or a champion file")
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: beside the champion")
    parser.add_argument("--format", choices=("python", "onnx"), help="default: both")
    options = parser.parse_args(arguments)
    source = options.folder
    if not source.is_file():
        source = _one_run(source).path / "champion.json"
    policy, target = load_policy(source), (options.out or source.parent) / source.name
    if options.format != "onnx":
        _write(target.with_suffix(".py"), to_python(policy).encode())
    if options.format != "python":
        try:
            require("onnx", "An ONNX file")
        except UsageError as error:
            if options.format:
                raise
            print(error)
            return
        from evocore_export.onnx_file import to_onnx

        _write(target.with_suffix(".onnx"), to_onnx(policy).SerializeToString())


def to_gif(frames: list[Array]) -> bytes:
    """A GIF that loops over frames of uint8 [height, width, 3]."""
    from PIL import Image

    if not frames:
        raise UsageError("This task drew no pictures, so there is nothing to replay.")
    first, *rest = map(Image.fromarray, frames)
    durations = [1000 // FRAME_RATE] * len(rest) + [LAST_FRAME_MS]
    first.save(
        gif := io.BytesIO(), "GIF", save_all=True, append_images=rest, duration=durations, loop=0
    )
    return gif.getvalue()


def _one_run(folder: Path) -> Run:
    run, *others = [Run(folder)] if Run(folder).exists else find_runs([folder])
    if others:
        raise UsageError(f"{folder} holds {len(others) + 1:,} runs. Name one, such as {run.path}.")
    if not (run.path / "champion.json").is_file():
        raise UsageError(f"{run.path} has no champion yet. Wait for it, or resume the run.")
    return run


def _write(path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise EvocoreError(
            f"Cannot write {path}: {error.strerror}. Choose another place with --out."
        ) from None
    print(f"Wrote {path}")
