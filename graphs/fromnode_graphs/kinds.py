"""The kinds of stage that a worker can make: one for each recipe, and for each choice of its options.

A stage's id spells out the options that differ from the defaults, as in `vulkan--force_fp16-true`. So the id alone
tells any worker, at any time, what to make. The page's state/options.js writes the same form.
"""

import functools
import importlib
import importlib.util
import pkgutil
from collections.abc import Iterable, Mapping
from types import ModuleType
from typing import Any, get_args

from pydantic import BaseModel

from fromnode_graphs.errors import BadInputError, quoted
from fromnode_graphs.schema.document import Document
from fromnode_graphs.schema.graph import Content
from fromnode_graphs.schema.model import Offer, Option, StageState, Status

EXPORTED = "exported"
PROGRAM = "program"

_BEFORE_AN_OPTION = "--"


def _spelled(value: object) -> str:
    return str(value).lower()


def _set(option: Option, value: object) -> Option:
    allowed: dict[str, bool | str] = {_spelled(it): it for it in option.choices or (True, False)}
    if _spelled(value) not in allowed:
        raise BadInputError(
            f"The option {option.name} cannot be {quoted(str(value))}; choose one of {', '.join(allowed)}."
        )
    return option.model_copy(update={"value": allowed[_spelled(value)]})


class StageKind(Document):
    id: str
    title: str
    order: int
    automatic: bool = False
    holds: list[Content] = []
    options: list[Option] = []
    needs: dict[str, str] = {}
    """Top-level modules that may be missing, each with what to install."""

    @property
    def recipe(self) -> str:
        return self.id.partition(_BEFORE_AN_OPTION)[0]

    def state(self, status: Status, **details: Any) -> StageState:
        return StageState(**vars(self.offer()), parent=EXPORTED, status=status, recipe=self.recipe, **details)

    def offer(self) -> Offer:
        return Offer(id=self.id, title=self.title, holds=self.holds, options=self.options or None)

    def lacking(self) -> list[str]:
        """What has to be installed first. Looking for a top-level module runs none of it."""
        return sorted({package for module, package in self.needs.items() if not importlib.util.find_spec(module)})

    def choosing(self, values: Mapping[str, object]) -> "StageKind":
        """The stage of the same recipe, with these options changed."""
        plain, names = _all_kinds()[self.recipe], [option.name for option in self.options]
        for name in values:
            if name not in names:
                advice = f"choose among {', '.join(names)}" if names else "it takes none"
                raise BadInputError(f"The recipe {self.recipe} has no option {quoted(str(name))}; {advice}.")
        options = [_set(option, values.get(option.name, option.value)) for option in self.options]
        changed = [option for option in options if option.value != option.default]
        if not changed:
            return plain
        stage = _BEFORE_AN_OPTION.join([plain.id, *(f"{it.name}-{_spelled(it.value)}" for it in changed)])
        words = ", ".join(it.name if it.value is True else f"{it.name}={_spelled(it.value)}" for it in changed)
        own = {"id": stage, "title": f"{plain.title} [{words}]", "automatic": False, "options": options}
        return plain.model_copy(update=own)


@functools.cache
def recipe_modules() -> list[ModuleType]:
    """Each holds a `RECIPE`, and none imports torch until that is run."""
    packages = [importlib.import_module(f"fromnode_graphs.capture.{name}") for name in ("recipes", "backends")]
    modules = [
        importlib.import_module(found.name)
        for package in packages
        for found in pkgutil.iter_modules(package.__path__, f"{package.__name__}.")
    ]
    return sorted(modules, key=lambda module: module.RECIPE.kind.order)


def _described(defaults: BaseModel) -> list[Option]:
    return [
        Option(
            name=name,
            about=field.description or "",
            default=getattr(defaults, name),
            value=getattr(defaults, name),
            choices=list(get_args(field.annotation)) or None,
        )
        for name, field in type(defaults).model_fields.items()
    ]


@functools.cache
def _all_kinds() -> dict[str, StageKind]:
    recipes = [module.RECIPE for module in recipe_modules()]
    return {it.kind.id: it.kind.model_copy(update={"options": _described(it.options)}) for it in recipes}


@functools.cache
def stage_kinds() -> dict[str, StageKind]:
    """The recipes that can run here, with their default options."""
    return {stage: kind for stage, kind in _all_kinds().items() if not kind.lacking()}


def kind_of(stage: str) -> StageKind | None:
    """None unless this is exactly the id of a stage that some worker could make."""
    recipe, *settings = stage.split(_BEFORE_AN_OPTION)
    if recipe not in _all_kinds():
        return None
    try:
        kind = _all_kinds()[recipe].choosing(named_values(settings, "-"))
    except BadInputError:
        return None
    return kind if kind.id == stage else None


def kinds_among(stages: Iterable[str]) -> list[StageKind]:
    """The recipes that can run here, and whichever other kinds these ids name, in the order of their recipes."""
    found = stage_kinds() | {stage: kind for stage in {*stages} - {*stage_kinds()} if (kind := kind_of(stage))}
    return sorted(found.values(), key=lambda kind: (kind.order, kind.id))


def named_values(settings: Iterable[str], between: str = "=") -> dict[str, str]:
    """Of words such as `force_fp16=true`. A name alone is true."""
    parts = (setting.partition(between) for setting in settings)
    return {name: value if has_value else "true" for name, has_value, value in parts}


def chosen_kind(stage: str, options: Mapping[str, object]) -> StageKind:
    """What a user asks for, or else a sentence that says what they can ask for."""
    kind = kind_of(stage)
    if kind is None:
        raise BadInputError(f"There is no recipe {quoted(stage)}; choose one of {', '.join(stage_kinds())}.")
    if lacking := kind.lacking():
        raise BadInputError(
            f"The recipe {kind.recipe} needs a package that is not installed; run pip install '{lacking[0]}'."
        )
    return kind.choosing(options)
