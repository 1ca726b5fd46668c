"""`mr2ct train`."""

import argparse
from pathlib import Path
from typing import Any


def add_commands(commands: Any) -> None:
    """Adds `train` to the command line."""
    parser = commands.add_parser(
        "train",
        help="train a model on prepared pairs",
        description="Trains a recipe. Repeat the same command to resume after an interruption.",
    )
    parser.add_argument("recipe", metavar="RECIPE", nargs="?", help="a TOML file or a shipped name; none lists them")
    parser.add_argument("--data", type=Path, help="the folder that `mr2ct prepare` wrote")
    parser.add_argument("--output", type=Path, help="the run's folder (default: runs/ and the model's name)")
    parser.add_argument("--steps", type=int, help="train for this many steps in all")
    parser.add_argument("--seed", type=int)
    parser.add_argument("--start-from", metavar="MODEL", help="fine-tune a model, a bundle or an earlier run")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="such as training.batch=4")
    validation = parser.add_mutually_exclusive_group()
    validation.add_argument("--folds", type=int, metavar="K", help="cross-validate over the training patients")
    validation.add_argument("--leave-one-out", action="store_true", help="one fold for each training patient")
    parser.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto")
    parser.add_argument("--checkpoint-seconds", type=float, default=60, metavar="S", help="(default: %(default)s)")
    parser.set_defaults(run=_train)


def _train(arguments: argparse.Namespace) -> None:
    from mr2ct_models.training.recipe_files import list_recipes, read_recipe

    if arguments.recipe is None:
        print(list_recipes())
        return
    changes = [*arguments.set, *([] if arguments.seed is None else [f"seed={arguments.seed}"])]
    recipe = read_recipe(arguments.recipe, changes, arguments.steps, arguments.data).using(None, arguments.start_from)

    from mr2ct_models.extras import require_extra

    require_extra("train")
    from mr2ct_models.preparation.stated_sequence import objection
    from mr2ct_models.training import loop, processes
    from mr2ct_models.training.dataset import find_split

    split = find_split(recipe)
    output = arguments.output or Path("runs", recipe.model.name)
    in_folds = arguments.leave_one_out or arguments.folds is not None
    with processes.joined(arguments.device) as device:
        if processes.rank() == 0:
            print(f"Training on {device}: {recipe}", flush=True)
            if found := objection([*split.training, *split.validation], recipe.model.sequence):
                print(f"Warning: {found} `mr2ct export` will refuse that: correct model.sequence.", flush=True)
        if in_folds:
            scores = loop.cross_validate(recipe, split, arguments.folds, output, device, arguments.checkpoint_seconds)
        else:
            scores = loop.train(recipe, split, output, device, arguments.checkpoint_seconds)
        if processes.rank() == 0:
            print(scores or "There are no validation pairs, so the error was not measured.")
            if in_folds:
                print(f"The folds are in {output}.")
            elif scores and scores.is_worse_than_start:
                print("Keep using the starting model. `mr2ct export` takes this run only with --even-if-worse.")
            else:
                print(f"Next: mr2ct export {output} BUNDLE")
