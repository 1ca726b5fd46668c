"""Reads a recipe: a shipped name or a TOML file, what it extends, and changes from the command line."""

import tomllib
from collections.abc import Sequence
from functools import reduce
from pathlib import Path
from typing import Any

from pydantic import BaseModel, PositiveFloat, TypeAdapter, ValidationError

from mr2ct.bundle.channels import Channels
from mr2ct.core.errors import UsageError, describe
from mr2ct_models.descriptions import Table, read_toml, require_profile
from mr2ct_models.training.recipe import Recipe
from mr2ct_models.training.sizing import sized_table

SHIPPED_RECIPES = Path(__file__).parent / "recipes"
MAX_EXTENDS = 16
_SPACING: TypeAdapter[Sequence[float] | None] = TypeAdapter(tuple[PositiveFloat, PositiveFloat, PositiveFloat] | None)


def recipe_names() -> list[str]:
    """The names of the shipped recipes."""
    return sorted(path.stem for path in SHIPPED_RECIPES.glob("*.toml"))


def list_recipes() -> str:
    """Each shipped recipe's name and opening comment."""
    opening = {name: (SHIPPED_RECIPES / f"{name}.toml").read_text("utf-8").splitlines()[0] for name in recipe_names()}
    return "\n".join(f"{name:20}{line.removeprefix('#')}" for name, line in opening.items())


class StatedInput(BaseModel):
    """What a recipe or an import description says of the MR, which is all that `mr2ct prepare` needs of it."""

    sequence: str | None = None
    channels: Channels = ()


def read_stated_input(source: str) -> StatedInput:
    """Reads the sequence and the channels from a recipe, an import description or a `model.toml`."""
    table = _read(source, Path.cwd(), MAX_EXTENDS)
    try:
        return StatedInput.model_validate(table.get("model", table))
    except ValidationError as error:
        raise UsageError(f"{source} is wrong. {describe(error)}") from None


def read_recipe(
    source: str | Path, changes: Sequence[str] = (), steps: int | None = None, data: Path | None = None
) -> Recipe:
    """Reads a shipped recipe or a file. `changes` are lines such as `training.batch=4`.

    `steps` is shared out among the stages in proportion. `data` replaces the recipe's `data.folder`.
    """
    profile_last = sorted(changes, key=lambda line: line.strip().startswith("model.qa"))
    table = reduce(_overlaid, map(_change, profile_last), _read(str(source), Path.cwd(), MAX_EXTENDS))
    if data:
        table = _merged(table, {"data": {"folder": data.resolve()}})
    if isinstance(model := table.get("model"), dict):
        if missing := [key for key in ("site", "sequence") if key not in model]:
            raise UsageError(f"State {' and '.join(f'model.{key}' for key in missing)}, in a recipe or with --set.")
        table["model"] = require_profile(model, "model.qa.profile")
    if table.pop("size_from_data", False):
        table = _merged(_sizes(table), table)
    common, stages = _training_tables(table)
    table.pop("training", None)
    table["stages"] = {name: _merged(common, stage) for name, stage in (stages or {"main": {}}).items()}
    try:
        recipe = Recipe.model_validate(table)
    except ValidationError as error:
        raise UsageError(f"The recipe is wrong. {describe(error).replace('stages.main.', 'training.')}") from None
    return recipe if steps is None else _shortened(recipe, steps)


def _read(source: str, beside: Path, extends_left: int) -> Table:
    path = SHIPPED_RECIPES / f"{source}.toml" if source in recipe_names() else beside / source
    if not path.is_file():
        raise UsageError(f"There is no recipe {source!r}. Give a TOML file or one of: {', '.join(recipe_names())}.")
    if not extends_left:
        raise UsageError(f"A recipe may extend {MAX_EXTENDS} others, and not itself.")
    table = read_toml(path, "recipe")
    _anchor_paths(table, path.parent)
    base = table.pop("extends", None)
    return table if base is None else _overlaid(_read(str(base), path.parent, extends_left - 1), table)


def _sizes(table: Table) -> Table:
    if not (folder := _value(table, "data", "folder")):
        raise UsageError(
            "This recipe sizes itself from the pairs. Name the folder that `mr2ct prepare` wrote with --data."
        )
    try:
        spacing_mm = _SPACING.validate_python(_value(table, "model", "preprocessing", "spacing_mm"))
        stated = StatedInput.model_validate(table.get("model"))
    except ValidationError as error:
        raise UsageError(f"The recipe's spacing_mm or channels are wrong. {describe(error)}") from None
    return sized_table(Path(folder), len(stated.channels) or 1, spacing_mm)


def _value(table: Any, *keys: str) -> Any:
    """The value under nested keys, or None."""
    return reduce(lambda inner, key: inner.get(key) if isinstance(inner, dict) else None, keys, table)


def _anchor_paths(table: Table, folder: Path) -> None:
    """A path in a recipe counts from the recipe's own folder. `start_from` may be a model's name instead."""
    data, generator = table.get("data"), table.get("generator")
    if isinstance(data, dict) and isinstance(data.get("folder"), str):
        data["folder"] = (folder / Path(data["folder"]).expanduser()).resolve()
    if isinstance(generator, dict) and isinstance(start := generator.get("start_from"), str):
        path = folder / Path(start).expanduser()
        if start and (Path(start).name != start or path.is_file()):
            generator["start_from"] = str(path.resolve())


def _change(line: str) -> Table:
    key, equals, value = line.partition("=")
    if not equals:
        raise UsageError(f"--set takes KEY=VALUE, such as training.batch=4, not {line!r}.")
    try:
        parsed = tomllib.loads(f"value = {value}")["value"]
    except (ValueError, RecursionError):
        parsed = value  # a shell has taken the quotes off a string
    table = reduce(lambda inner, name: {name: inner}, reversed(key.strip().split(".")), parsed)
    _anchor_paths(table, Path.cwd())
    return table


def _training_tables(table: Table) -> tuple[Table, dict[str, Table]]:
    common, stages = table.get("training", {}), table.get("stages", {})
    if not (isinstance(stages, dict) and all(isinstance(each, dict) for each in (common, *stages.values()))):
        raise UsageError("In a recipe, [training] and each [stages.NAME] must be a table.")
    return common, stages


def _overlaid(base: Table, changes: Table) -> Table:
    """The base with the changes made. One under [training] reaches the stages that had a value of their own too."""
    another_site = _value(changes, "model", "site") not in (None, _value(base, "model", "site"))
    if another_site and _value(base, "model", "site") and _value(base, "model", "qa", "profile"):
        base = _merged(base, {"model": {"qa": {"profile": None}}})  # that profile was for the old site
    stages = {name: _merged(stage, _training_tables(changes)[0]) for name, stage in _training_tables(base)[1].items()}
    return _merged(base | {"stages": stages}, changes)


def _merged(base: Table, changes: Table) -> Table:
    nested = (key for key, value in changes.items() if isinstance(value, dict) and isinstance(base.get(key), dict))
    return base | changes | {key: _merged(base[key], changes[key]) for key in nested}


def _shortened(recipe: Recipe, steps: int) -> Recipe:
    if steps < len(recipe.stages):
        raise UsageError(f"--steps must be at least {len(recipe.stages)}, one for each stage of this recipe.")
    spare, ends, done = steps - len(recipe.stages), [0], 0
    for number, stage in enumerate(recipe.stages.values(), 1):
        done += stage.steps
        ends.append(number + round(spare * done / recipe.steps))
    stages = {
        name: stage.model_copy(
            update={"steps": end - start, "warmup_steps": min(stage.warmup_steps, (end - start) // 4)}
        )
        for (name, stage), start, end in zip(recipe.stages.items(), ends, ends[1:], strict=False)
    }
    return recipe.model_copy(update={"stages": stages})
