"""What the user asked for, checked before anything is built."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain

from futexlab.errors import FutexlabError
from futexlab.model.experiment import Experiment
from futexlab.model.request import Request
from futexlab.model.variants import Variant
from futexlab.support.choices import require_known


@dataclass(frozen=True)
class Selection:
    """An experiment that will run, and with what."""

    experiment: Experiment
    variants: tuple[str, ...]
    option_texts: dict[str, str]
    options: dict[str, object]


def select(
    request: Request, experiments: Mapping[str, Experiment], lock_variants: Mapping[str, Variant]
) -> list[Selection]:
    require_known("experiment", request.experiments, experiments)
    offered = {name: each.variants_of(lock_variants) for name, each in experiments.items()}
    known = dict.fromkeys(chain(lock_variants, *offered.values()))
    require_known("variant", request.variants, known)
    settings = _settings_by_experiment(request, experiments)

    selections = []
    for name, experiment in experiments.items():
        if request.experiments and name not in request.experiments:
            continue
        variants = tuple(v for v in offered[name] if v in (request.variants or [v]))
        if variants or not request.variants:
            texts = settings.pop(name, {})
            selections.append(Selection(experiment, variants, texts, _parsed(experiment, texts)))
        elif request.experiments:
            raise FutexlabError(
                f"{name} measures none of the chosen variants. "
                f"Its variants are: {', '.join(offered[name])}"
            )

    for variant in request.variants:
        if not any(variant in selection.variants for selection in selections):
            raise FutexlabError(f"none of the chosen experiments measures {variant}")
    if settings:
        raise FutexlabError(f"an option is set for {', '.join(settings)}, which will not run")
    if not selections:
        raise FutexlabError("there is no experiment to run")
    return selections


def _settings_by_experiment(
    request: Request, experiments: Mapping[str, Experiment]
) -> dict[str, dict[str, str]]:
    known = [f"{e.name}.{option.name}" for e in experiments.values() for option in e.options]
    settings: dict[str, dict[str, str]] = {}
    for setting in request.settings:
        key, equals, value = setting.partition("=")
        if not equals:
            raise FutexlabError(f"the setting {setting!r} is not like EXPERIMENT.NAME=VALUE")
        require_known("option", [key], known)
        experiment, _, name = key.partition(".")
        settings.setdefault(experiment, {})[name] = value
    return settings


def _parsed(experiment: Experiment, texts: Mapping[str, str]) -> dict[str, object]:
    values = {}
    for option in experiment.options:
        if option.name in texts:
            try:
                values[option.name] = option.parse(texts[option.name])
            except ValueError as error:
                setting = f"{experiment.name}.{option.name}={texts[option.name]}"
                raise FutexlabError(f"cannot set {setting}: {error}") from error
    return values
