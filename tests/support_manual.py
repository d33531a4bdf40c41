"""Reads the manual as the steps that a reader takes.

| In the Markdown                                    | Step                                 |
| A block after "Save this as `F`" or "Add this to"  | Text for the file F                  |
| Any other `python` block                           | A program, which stands alone        |
| A block without a language                         | Commands, on lines or between `&&`   |
| `python -m evocore ...` in a sentence or a table   | A command                            |
| Any other `text` block                             | None: it is output                   |
"""

import re
from typing import NamedTuple

from support_runs import ROOT

PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
CODE = re.compile(
    r"(?:(?:Save\sthis\sas|Add\sthis\sto)\s`(?P<file>[^`]+)`:\n\n)?"
    r"^```(?P<language>\w*)\n(?P<block>.*?)^```$|`(?P<inline>python\s-m\sevocore\s[^`]+)`",
    re.DOTALL | re.MULTILINE,
)


class Step(NamedTuple):
    kind: str  # "file", "program" or "command"
    text: str
    file: str = ""


def text_of(page):
    return PAGES[page].read_text("utf-8")


def steps(page):
    for found in CODE.finditer(text_of(page)):
        if found["inline"]:
            yield Step("command", " ".join(found["inline"].split()))
        elif found["file"]:
            yield Step("file", found["block"], found["file"])
        elif found["language"] == "python":
            yield Step("program", found["block"])
        elif not found["language"]:
            for command in re.split(r"\n| && ", found["block"].replace("\\\n", "").strip()):
                yield Step("command", command.removeprefix(".venv/bin/"))
        elif found["language"] != "text":
            raise ValueError(f"{page}: say 'Save this as `FILE`:' before\n{found['block']}")


def programs(page):
    return [step.text for step in steps(page) if step.kind == "program"]


def files(page):
    return {step.file: step.text for step in steps(page) if step.kind == "file"}
