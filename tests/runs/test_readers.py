"""Whatever a champion or checkpoint file holds, it is used safely or refused by name."""

import contextlib
import io
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evocore
from evocore.config.request import Request
from evocore.runs import checkpoint
from support_runs import DATA

STORED = DATA / "format_1" / "neat"
CHAMPION, CHECKPOINT = ((STORED / n).read_bytes() for n in ("champion.json", "checkpoint.npz"))
NUMBERS = st.integers(-3, 12) | st.sampled_from([2**31, 2**63, 10**30, 1e39, -1e308, 0.5])
JSON = st.recursive(
    st.none() | st.booleans() | NUMBERS | st.sampled_from(["", "tanh", "Box", "Discrete", "Dict"]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.just("type"), inner),
    max_leaves=4,
)


@st.composite
def damaged(draw, content):
    start = draw(st.integers(0, len(content) - 1))
    end = draw(st.just(len(content)) | st.integers(start, start + 8))
    return content[:start] + draw(st.binary(max_size=8)) + content[end:]


@st.composite
def edited(draw, text):
    """The JSON with one value, at any depth, replaced or removed."""

    def places(node):
        for key in range(len(node)) if isinstance(node, list) else node:
            yield node, key
            if isinstance(node[key], list | dict):
                yield from places(node[key])

    root = json.loads(text)
    found = list(places(root))
    node, key = found[draw(st.integers(0, len(found) - 1))]
    node[key] = draw(NUMBERS | JSON)
    if draw(st.integers(0, 5)) == 5:
        del node[key]
    return json.dumps(root).encode()


def stored_arrays():
    with np.load(io.BytesIO(CHECKPOINT)) as archive:
        return dict(archive)


def restore(path):
    evolution = evocore.Evolution(Request({}).reopen(evocore.Run(STORED).config, same_run=True))
    checkpoint.read(Path(path)).restore(evolution, {})
    return evolution


@given(damaged(CHAMPION) | edited(CHAMPION))
def test_a_champion_is_refused_or_safe_to_run(content):
    Path("champion.json").write_bytes(content)
    try:
        policy = evocore.load_policy("champion.json")
    except evocore.UsageError as error:
        assert "champion.json" in str(error)
        return
    nodes = policy.observation.size + 1 + len(policy.network.activations())
    for source, target, weight, _ in policy.network.links():
        assert 0 <= source < nodes
        assert policy.observation.size < target < nodes
        assert np.isfinite(weight)
    assert policy(np.zeros(policy.observation.shape)).size == policy.action.size


@given(damaged(CHECKPOINT))
def test_a_damaged_checkpoint_is_refused_or_read_as_it_was_saved(content):
    Path("c.npz").write_bytes(content)
    try:
        read = checkpoint.read(Path("c.npz")).arrays
    except evocore.UsageError as error:
        assert "c.npz" in str(error)
        return
    saved = stored_arrays()
    assert all(array.tobytes() == saved[name].tobytes() for name, array in read.items())


@settings(max_examples=60)
@given(st.data())
def test_an_edited_checkpoint_is_refused_or_whole(data):
    arrays = stored_arrays()
    name = data.draw(st.just("header") | st.sampled_from(sorted(arrays)))
    array = arrays.pop(name)
    if name == "header":
        arrays[name] = np.frombuffer(data.draw(edited(array.tobytes())), np.uint8)
    else:
        wrong = [None, array[None], array.ravel()[:1], np.zeros(array.shape, "U1"), np.array(1.5)]
        if (chosen := wrong[data.draw(st.integers(0, len(wrong) - 1))]) is not None:
            arrays[name] = chosen
    np.savez("c.npz", **arrays)
    with contextlib.suppress(evocore.UsageError):
        population = restore("c.npz").population
        assert {len(column) for column in population.to_arrays().values()} == {len(population)}
        assert population.fitness.dtype == population.behaviour.dtype == np.float64


def test_a_pickle_in_a_checkpoint_is_never_loaded():
    class Trap:
        def __reduce__(self):
            return Path.touch, (Path("ran"),)

    np.savez("c.npz", **stored_arrays() | {"population/ids": np.array([Trap()])})
    Path("raw.npz").write_bytes(pickle.dumps(Trap()))
    for name in ("c.npz", "raw.npz"):
        with pytest.raises(evocore.UsageError, match="is damaged"):
            restore(name)
    assert not Path("ran").exists()
