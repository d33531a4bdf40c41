import subprocess
import sys

import cloudpickle
import numpy as np
import pytest
from scipy import stats

from evocore.compiled import LANES, jit, kernel, normal, uniform
from evocore.compiled.block import KEY_HIGH, KEY_LOW, as_rows
from evocore.compiled.randomness import episode_keys


@kernel
def elementary(values, results):
    given, out = as_rows(values), as_rows(results)
    for row in range(len(values)):
        x = given[row]
        out[5 * row], out[5 * row + 1], out[5 * row + 2] = np.sin(x), np.cos(x), np.tanh(x)
        out[5 * row + 3], out[5 * row + 4] = np.exp(x), np.log(x)


@kernel
def draw(block, results):
    episode, out = as_rows(block), as_rows(results)
    for row in range(0, len(results), 2):
        out[row], out[row + 1] = uniform(episode), normal(episode)


def apply(index, values):
    values = np.resize(np.float32(values), (-(-len(values) // LANES), LANES))
    results = np.empty((5 * len(values), LANES), np.float32)
    elementary(values, results)
    return values.astype(float), results[index::5]


@pytest.mark.parametrize(
    ("index", "function", "values", "tolerance"),
    [
        (0, np.sin, np.linspace(-500, 500, 99_999), {"atol": 1e-6}),
        (1, np.cos, np.linspace(-500, 500, 99_999), {"atol": 1e-6}),
        (2, np.tanh, np.linspace(-20, 20, 99_999), {"atol": 1e-6}),
        (3, np.exp, np.linspace(-80, 80, 99_999), {"rtol": 1e-6}),
        (4, np.log, np.geomspace(1e-30, 1e30, 99_999), {"atol": 1e-6, "rtol": 1e-6}),
    ],
)
def test_elementary_functions_agree_with_numpy(index, function, values, tolerance):
    values, results = apply(index, values)
    np.testing.assert_allclose(results, function(values), **{"rtol": 0} | tolerance)


@pytest.mark.parametrize("index", range(5))
def test_nan_stays_visible(index):
    assert np.isnan(apply(index, [np.nan])[1]).all()


def test_streams_are_uniform_normal_and_independent():
    block, results = np.zeros((8, LANES), np.float32), np.empty((4000, LANES), np.float32)
    keys = episode_keys(0, 0, 0, LANES, 1).view(np.float32)
    block[[KEY_LOW, KEY_HIGH]] = keys.T
    draw(block, results)
    assert stats.kstest(results[::2].ravel(), "uniform").pvalue > 0.01
    assert stats.kstest(results[1::2].ravel(), "norm").pvalue > 0.01
    assert np.abs(np.corrcoef(results[::2].T) - np.eye(LANES)).max() < 0.1
    assert abs(np.corrcoef(results[:-2:2].ravel(), results[2::2].ravel())[0, 1]) < 0.02


def test_no_two_episodes_share_a_key():
    keys = [episode_keys(s, t, g, 20, 5) for s in range(6) for t in range(6) for g in range(6)]
    assert len(np.unique(keys)) == np.size(keys)


def test_arithmetic_compiles_to_packed_instructions():
    def double(values):
        rows = as_rows(values)
        rows[0] = 2.5 * rows[0] + 1.0

    double.__code__ = double.__code__.replace(co_filename="<prompt>")  # so it is not cached
    compiled, values = kernel(double), np.ones((1, LANES), np.float32)
    compiled(values)
    assert (values == 3.5).all()
    assert f"<{LANES} x float>" in next(iter(compiled.dispatcher.inspect_llvm().values()))


def test_cache_is_used_and_notices_an_edited_helper(tmp_path):
    package = tmp_path / "mine"
    package.mkdir()
    (package / "__init__.py").write_text(
        "from evocore.compiled import kernel\nfrom mine.helpers import value\n"
        "@kernel\ndef answer():\n    return value()\n"
    )
    script = "import mine; print(mine.answer(), len(mine.answer.dispatcher.stats.cache_hits))"
    seen = []
    for number in (1, 1, 2):
        source = (
            f"from evocore.compiled import helper\n@helper\ndef value():\n    return {number}\n"
        )
        (package / "helpers.py").write_text(source)
        seen.append(
            subprocess.check_output([sys.executable, "-B", "-c", script], text=True).split()
        )
    assert seen == [["1", "0"], ["1", "1"], ["2", "0"]]


def test_a_kernel_that_is_sent_again_is_the_same_until_it_is_edited():
    cell = {"__name__": "__main__", "kernel": kernel}
    exec("GAIN = 2\n@kernel\ndef scaled(x): return GAIN * x", cell)
    first, second = (cloudpickle.loads(cloudpickle.dumps(cell["scaled"])) for _ in range(2))
    cell["GAIN"] = 3
    third = cloudpickle.loads(cloudpickle.dumps(cell["scaled"]))
    assert first is second
    assert (first(1), third(1)) == (2, 3)


def test_a_new_run_looks_only_at_the_kernels_that_it_uses_and_compiles_only_edits(monkeypatch):
    cell = {"__name__": "__main__", "kernel": kernel}
    exec("GAIN = 2\n@kernel\ndef scaled(x): return GAIN * x", cell)
    first = cell["scaled"].dispatcher
    with monkeypatch.context() as patch:
        patch.delattr(jit, "_reach")
        jit.notice_edits()
    assert cell["scaled"].dispatcher is first
    cell["GAIN"] = 3
    jit.notice_edits()
    assert cell["scaled"].dispatcher is not first
