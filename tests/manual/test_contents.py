"""The manual is complete, and shows the code that exists."""

import ast
import importlib
import re

import pytest
import yaml

import evocore
from evocore import hookspecs
from support_manual import PAGES, steps, text_of
from support_runs import EXAMPLES, ROOT


@pytest.mark.parametrize("path", sorted(EXAMPLES.rglob("*.py")), ids=lambda path: path.name)
def test_the_examples_use_only_public_names(path):
    public = {
        name: {*importlib.import_module(name).__all__}
        for name in ("evocore", "evocore.compiled", "evocore.testing")
    }
    public["evocore"].add("testing")
    public["evocore.spaces"] = {name for name in vars(evocore.spaces) if name[0].isupper()}
    used = []
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            used += [(node.module, alias.name) for alias in node.names]
        elif isinstance(node, ast.Import):
            assert not any(alias.name.startswith("evocore.") for alias in node.names)
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            used.append((node.value.id, node.attr))
    ours = [(module, name) for module, name in used if re.match(r"evocore(?!_swarm)", module)]
    assert ours
    assert all(name in public.get(module, ()) for module, name in ours), ours


def test_the_tutorial_writes_the_example_package():
    written = {}
    for step in steps("plugin-tutorial.md"):
        if step.kind == "file":
            written.setdefault(step.file, []).append(step.text)
    sources = (path for path in EXAMPLES.rglob("*") if path.suffix in (".py", ".toml", ".yaml"))
    assert written.keys() == {path.relative_to(EXAMPLES).as_posix() for path in sources}
    for name, parts in written.items():  # the page leaves out a module's docstring
        assert (EXAMPLES / name).read_text("utf-8").endswith("\n\n".join(parts)), name


def test_the_reference_covers_every_hook_method_and_kernel_name():
    reference = text_of("plugin-reference.md")
    protocols = [*evocore.registry.BASES.values(), evocore.Component]
    names = [name for name in vars(hookspecs) if name.startswith("evocore_")]
    names += [name for kind in protocols for name in vars(kind) if not name.startswith("_")]
    names += evocore.compiled.__all__
    assert [name for name in names if not re.search(rf"`{name}\b", reference)] == []


def test_every_public_name_and_each_that_the_manual_takes_from_a_plugin_has_an_entry():
    manual = "".join(map(text_of, PAGES))
    entries = re.findall(r"^::: (.*)", manual, re.MULTILINE)
    used = set(re.findall(r"`(evocore_\w+(?:\.\w+)+)[`(]", manual))
    for module, names in re.findall(r"^from (evocore_(?!swarm)\w+) import (.*)", manual, re.M):
        used |= {f"{module}.{name}" for name in names.split(", ")}
    assert len(used) > 8
    used |= {f"evocore.{name}" for name in [*evocore.__all__, "compiled", "testing"]}
    whole = [importlib.import_module(entry) for entry in entries if "." not in entry]
    within = {f"{module.__name__}.{name}" for module in whole for name in module.__all__}
    assert used - {*entries, *within} == set()


def test_every_setting_for_neat_pythons_users_exists():
    config = evocore.start("env.inputs=1", "env.outputs=1").experiment.config
    known = {*dict(evocore.flatten(config)), "env.target"}
    shown = re.findall(r"`((?:env|genome|variation|selection)\.\w+)", text_of("neat-python.md"))
    assert set(shown) <= known


def test_every_guide_has_a_picture_and_every_picture_is_shown():
    sections = yaml.safe_load((ROOT / "mkdocs.yml").read_text("utf-8"))["nav"]
    guides = [page for entry in sections[1]["Guides"] for page in entry.values()]
    shown = {page: re.findall(r"!\[.+\]\((?:docs/)?images/(.+)\)", text_of(page)) for page in PAGES}
    assert [guide for guide in guides if not shown[guide]] == []
    assert set().union(*shown.values()) == {path.name for path in ROOT.glob("docs/images/*")}
