"""Studies: YAML files of labelled arms, each run over the same seeds."""

import hashlib
import re
from pathlib import Path
from typing import Annotated, Any

import msgspec

from evocore import files
from evocore.config.compose import BUDGETS
from evocore.config.overrides import Overrides, check_jobs, combinations
from evocore.errors import UsageError, suggest
from evocore.registry import Registry
from evocore.runs.runner import as_arguments

Seeds = Annotated[int, msgspec.Meta(ge=1)] | Annotated[list[int], msgspec.Meta(min_length=1)]


class Study(msgspec.Struct, forbid_unknown_fields=True):
    """A study file.

    Attributes:
        arms: label → its overrides, as a list or one line.
        seeds: How many, from 0, or a list of them.
        overrides: Overrides for every arm. Any override may be a sweep.
        baseline: The arm that the report tests the others against.
    """

    arms: dict[str, list[str] | str | None]
    seeds: Seeds = 10
    overrides: list[str] | str = []
    baseline: str | None = None

    @classmethod
    def find(cls, name: str, registry: Registry) -> "Study":
        """Reads a file, or a study that a plugin offers."""
        is_file = name.lower().endswith((".yaml", ".yml")) or "/" in name
        path = (
            Path(name) if is_file else registry.only("study", name, registry.files["study"]).value
        )
        content = {str(key).lower(): value for key, value in files.read_yaml(path, "study").items()}
        for key in content:
            if key not in cls.__struct_fields__:
                raise UsageError(
                    f"{path}: '{key}' is unknown. {suggest(key, cls.__struct_fields__)}"
                )
        if isinstance(content.get("arms"), dict):  # a label may look like a number
            content["arms"] = {str(label): arm for label, arm in content["arms"].items()}
        if content.get("baseline") is not None:
            content["baseline"] = str(content["baseline"])
        try:
            study = msgspec.convert(content, cls)
        except msgspec.ValidationError as error:
            raise UsageError(f"{path} is not a valid study: {error}.") from None
        if not study.arms:
            raise UsageError(
                f"{path} has no arms. Add a line under 'arms:', such as 'A: algo=neat'."
            )
        if study.baseline is not None and study.baseline not in study.arms:
            raise UsageError(
                f"{path}: the baseline is no arm. {suggest(study.baseline, study.arms)}"
            )
        return study

    def jobs(self, user: Overrides) -> dict[str, dict[str, Any]]:
        """folder → values. The user's overrides beat an arm's, and those beat the shared ones.

        A folder's name depends on its arm, its swept values and its seed alone, so that a study
        can grow.
        """
        try:
            seeds = msgspec.convert(user.pop("seeds") or self.seeds, Seeds)
        except msgspec.ValidationError:
            raise UsageError("seeds: give a number of seeds, or a list such as [0,1,2].") from None
        check_jobs(seeds if isinstance(seeds, int) else len(seeds))
        jobs = {}
        for label, arm in self.arms.items():
            choices: dict[str, list[Any]] = {}
            swept: set[str] = set()
            for layer in (_choices(self.overrides), _choices(arm), user.choices):
                if any(key in layer for key in BUDGETS):
                    choices = {key: c for key, c in choices.items() if key not in BUDGETS}
                choices |= layer
                swept |= {key for key, values in layer.items() if len(values) > 1}
            choices.setdefault("seed", list(range(seeds)) if isinstance(seeds, int) else seeds)
            for values in combinations(choices):
                varied = {key: values[key] for key in sorted(swept - {"seed"}) if key in values}
                name = " ".join([label, *as_arguments(varied)])
                slug = re.sub(r"[^A-Za-z0-9.=]+", "_", name).strip("_.=")[:80]
                digest = hashlib.sha256(name.encode()).hexdigest()[:6]
                jobs[f"{slug}-{digest}/seed={values['seed']}"] = values | {"label": label}
            check_jobs(len(jobs))
        return jobs


def _choices(overrides: list[str] | str | None) -> dict[str, list[Any]]:
    return Overrides(overrides.split() if isinstance(overrides, str) else overrides or []).choices
