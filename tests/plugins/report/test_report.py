import csv
import html
import json
import os
import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from matplotlib.text import Text
from scipy import stats

from evocore.cli.main import main
from evocore_report import plots, write_report

AWKWARD = ["<b>x</b>", "=1+1", "a_b%", "$x^$", r"_\input{x}"]
FLAGS = """
--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync --allow-file-access-from-files --dump-dom
"""
PLUGIN = """
import evocore

def broken(section):
    raise RuntimeError("no luck")

def own(section):
    section.compare("own", {"Range": lambda record: record.metrics["best_fitness"].max()}, "Own.")

@evocore.hookimpl
def evocore_report_sections():
    return {"Broken": broken, "Own": own}
"""


@pytest.fixture(scope="module")
def awkward(tmp_path_factory, make_run):
    """A report in which each awkward word is a label, a value, a setting and a column."""
    folder, drawn, render = tmp_path_factory.mktemp("runs") / "<i>&", set(), plots.render
    for number, word in enumerate(AWKWARD * 2):
        settings = {"label": word, "seed": number, "genome": {word: word}, "=A1": number % 5}
        columns = {"$y^$": [0, 1], "=2+2": [0, number]}
        make_run(folder / f"={number}", [0, number], columns=columns, **settings)

    def watch(figure):
        drawn.update((text.get_text(), text.get_parse_math()) for text in figure.findobj(Text))
        return render(figure)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plots, "render", watch)
        return write_report(folder), drawn


def test_text_stays_text_in_html_and_figures(awkward):
    page, drawn = awkward
    text = page.read_text()
    assert not re.search('<b>|<i>|class="problem"', text)
    assert all(f"<td>{html.escape(word)}</td>" in text for word in AWKWARD)
    assert {(word, False) for word in (*AWKWARD, "$y^$")} <= drawn


def test_text_stays_text_in_csv(awkward):
    folder = awkward[0].with_suffix("")
    cells = {
        cell
        for file in folder.glob("*.csv")
        for row in csv.reader(file.read_text().splitlines())
        for cell in row
    }
    assert {"<b>x</b>", "'=1+1", "a_b%", "'=A1", "'=2+2"} <= cells
    assert not [cell for cell in cells if cell.startswith("=")]


def test_text_stays_text_in_latex(awkward):
    lines = (awkward[0].parent / "report" / "toy-champions.tex").read_text().splitlines()
    assert [line.split(" & ")[0] for line in lines[4:14:2]] == [
        r"\textless{}b\textgreater{}x\textless{}/b\textgreater{}",
        "=1+1",
        r"a\_b\%",
        r"\$x\textasciicircum{}\$",
        r"\_\textbackslash{}input\{x\}",
    ]
    assert lines[4].endswith(r"& 2 & 2.5 $\pm$ 3.5 & 1 $\pm$ 0 \\")
    assert lines[5] == r" &  & IQM 2.5 {[}0.0, 5.0{]} &  \\"


def test_the_page_links_every_file_and_loads_none(awkward):
    text, folder = awkward[0].read_text(), awkward[0].with_suffix("")
    linked = set(re.findall('href="report/(.*?)"', text))
    assert linked == {file.name for file in folder.glob("[!.]*")}
    assert set(re.findall('(?:src|href)="(data:|#|report/|)', text)) == {"data:", "#", "report/"}
    pictures = list(folder.glob("*.png"))
    assert len(pictures) == text.count("<img") > 0
    assert all(file.with_suffix(".pdf").read_bytes().startswith(b"%PDF") for file in pictures)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_in_a_browser(awkward, tmp_path):
    """A page beside a lone copy of the report looks at what the browser made of it."""
    shutil.copy(awkward[0], tmp_path)
    (tmp_path / "probe.html").write_text(
        """<iframe src="report.html"></iframe><script>onload = () => {
        const all = name => [...frames[0].document.querySelectorAll(name)];
        document.body.textContent = JSON.stringify({
            widths: all("img").map(image => image.naturalWidth),
            cells: all("td").map(cell => cell.textContent),
            markup: all("b, i, script").length})}</script>"""
    )
    flags = FLAGS.split()
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")
    command = ["chromium", *flags, f"--user-data-dir={tmp_path / 'profile'}"]
    command.append((tmp_path / "probe.html").as_uri())
    dom = subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL, timeout=120)
    seen = json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.DOTALL)[1]))
    assert min(seen["widths"]) > 1000
    assert set(AWKWARD) <= set(seen["cells"])
    assert seen["markup"] == 0


@pytest.mark.usefixtures("figures")
def test_tests_stay_within_a_task_and_skip_unfinished_runs(tmp_path, make_run):
    fitness = {
        ("A", "x"): [1, 2, 4],
        ("B", "x"): [5, 7, 12],
        ("A", "y"): [9, 9],
        ("B", "y"): [0, 3],
    }
    for (label, place), values in fitness.items():
        for seed, value in enumerate([*values, 1000]):
            settings = {"label": label, "seed": seed, "env": {"name": "toy", "map": place}}
            settings |= {"finished": value < 1000, "summary": {"solved_at": seed or None}}
            make_run(tmp_path / f"{label}{place}{seed}", [0, value], **settings)
    assert main(["report", str(tmp_path), "--baseline", "B"]) == 0
    assert "Unfinished runs: 4" in (tmp_path / "report.html").read_text()
    tests = pd.read_csv(tmp_path / "report" / "toy_env_map_x-champions_tests.csv")
    assert tests[["Method", "Against"]].values.tolist() == [["A", "B"]]
    expected = stats.ttest_ind([1, 2, 4], [5, 7, 12], equal_var=False).pvalue
    assert tests["Welch p (Holm)"].item() == pytest.approx(expected)
    success = pd.read_csv(tmp_path / "report" / "toy_env_map_x-success.csv").iloc[0]
    assert success[["Runs", "Failures", "Evaluations to solve"]].tolist() == pytest.approx(
        [3, 1, 23 / 3]
    )


@pytest.mark.usefixtures("figures")
def test_damage_and_a_failing_section_cost_nothing_else(tmp_path, make_run):
    runs = [make_run(tmp_path / "runs" / str(seed), [1, 2 + seed], seed=seed) for seed in range(7)]
    (runs[0] / "config.yaml").write_text("{")
    (runs[1] / "summary.json").write_text('{"generations": "many"}')
    (runs[2] / "metrics.csv").write_bytes(b"\xff\x00\nnot,numbers\n")
    (runs[6] / "champion.json").write_text("[]")
    (runs[6] / "evaluations").mkdir()
    (runs[6] / "evaluations" / "0123456789aa.json").write_text("")
    for name in ("summary.json", "metrics.csv"):
        (runs[3] / name).unlink()
    with (runs[4] / "metrics.csv").open("a") as file:
        file.write("2,30,30,99")
    (plugin := tmp_path / "sections_for_damage.py").write_text(PLUGIN)
    assert main(["report", *map(str, runs), "--out", str(tmp_path), "--plugin", str(plugin)]) == 0
    problems = re.findall('class="problem">(.*?)</p>', (tmp_path / "report.html").read_text(), re.S)
    culprits = (
        "Unfinished",
        "config.yaml",
        "1 is left out",
        "metrics.csv",
        "a.json",
        "champion.json",
        "no luck",
    )
    assert [sum(word in problem for problem in problems) for word in culprits] == [1] * 7
    assert len(problems) == 7
    assert pd.read_csv(tmp_path / "report" / "toy-own.csv")["Range"].item() == 7  # of 6, 7 and 8


def test_a_run_with_nothing_yet_and_code_that_it_names(tmp_path, make_run):
    (code := tmp_path / "code.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    env = {"name": "function", "function": f"{code}:fitness"}
    run = make_run(tmp_path / "run", finished=False, plugins=[str(code)], env=env)
    (run / "metrics.csv").write_text("generation,evalu")
    assert write_report(run).read_text().count('class="problem"') == 1
    assert not (tmp_path / "ran").exists()


@pytest.mark.usefixtures("blank_figure_files")
def test_a_new_report_replaces_only_its_own_files(tmp_path, make_run):
    for name in "ab":
        make_run(tmp_path / name, columns={"own": [1, 2]} if name == "a" else None)
    assert "repeat the settings and seed" in write_report(tmp_path).read_text()
    assert (tmp_path / "report" / "toy-own.png").exists()
    (tmp_path / "report" / "mine.png").touch()
    write_report(tmp_path / "b", out=tmp_path)
    assert not (tmp_path / "report" / "toy-own.png").exists()
    assert (tmp_path / "report" / "mine.png").exists()


@pytest.mark.usefixtures("blank_figure_files")
def test_bad_input(tmp_path, make_run, capsys):
    def refusal(*arguments, status=2):
        assert main(["report", str(tmp_path), *arguments]) == status
        return capsys.readouterr().err

    assert "There is no run" in refusal()
    run = make_run(tmp_path / "a", label="neat", finished=False)
    assert "Did you mean 'neat'" in refusal("--baseline", "naet")
    assert "Choose a folder with --out" in refusal("--out", str(run / "run.json"), status=1)
    (run / "run.json").write_text('{"format": 99}')
    assert "Upgrade evocore" in refusal()


def test_loading_the_plugins_imports_no_heavy_library():
    heavy = {"matplotlib", "onnx", "pandas", "scipy", "tensorboardX"}
    plugins = "evocore_export, evocore_maze, evocore_neat, evocore_novelty_decay, evocore_report"
    code = f"import sys, {plugins}; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
