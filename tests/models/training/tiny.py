"""The shipped recipes, shrunk to run in an instant on the generated cohort."""

import torch

from mr2ct_models.training.recipe_files import read_recipe

CPU = torch.device("cpu")


def tiny_changes(name):
    recipe = read_recipe(name)
    flat = recipe.generator.dimensions == 2
    changes = ["model.preprocessing.spacing_mm=[3,3,4]", "model.preprocessing.n4=false", "generator.start_from=''"]
    changes += ["generator.widths=[4,8]" if flat else "generator.widths=[4]", "generator.blocks=1"]
    changes += ["data.ct=[]", "data.mr=[]"]
    for stage_name, stage in recipe.stages.items():
        prefix = "training" if stage_name == "main" else f"stages.{stage_name}"
        changes.append(f"{prefix}.patch={[16, 16] if flat else [3, 16, 16]}")
        counts = ("batch", "unpaired_batch", "back_translated_batch")
        changes += [f"{prefix}.{count}=2" for count in counts if getattr(stage, count)]
    return changes


def tiny(name, data, steps, *changes):
    return read_recipe(name, [*tiny_changes(name), *changes], steps).using(data)


def tiny_command(name, data, output, *more):
    changes = [word for change in tiny_changes(name) for word in ("--set", change)]
    return ["train", name, "--data", str(data), "--output", str(output), *changes, *more]
