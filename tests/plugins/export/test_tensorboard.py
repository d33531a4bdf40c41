import struct
import sys

import pytest
from tensorboardX.proto.event_pb2 import Event

import evocore

OVERRIDES = "env=xor", "population=8", "workers=1", "observers=[tensorboard]"


def scalars(folder):
    """Reads TFRecord files: a length, its checksum, an event, and its checksum."""
    for file in sorted(folder.iterdir()):
        data = file.read_bytes()
        while data:
            (size,) = struct.unpack_from("<Q", data)
            event, data = Event.FromString(data[12 : 12 + size]), data[16 + size :]
            yield from (((event.step, v.tag), v.simple_value) for v in event.summary.value)


def test_events_hold_the_metrics_of_a_resumed_run(tmp_path):
    evocore.run(*OVERRIDES, generations=3, out=tmp_path)
    run = evocore.resume(tmp_path, generations=5)
    expected = {
        (step, name): value
        for step, row in enumerate(run.metrics)
        for name, value in row.items()
        if name != "generation"
    }
    assert (4, "best_fitness") in expected
    assert dict(scalars(tmp_path / "tensorboard")) == pytest.approx(expected)


def test_without_tensorboardx_no_run_is_left(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorboardX", None)
    with pytest.raises(evocore.UsageError, match="pip install tensorboardX"):
        evocore.run(*OVERRIDES, generations=1, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()
