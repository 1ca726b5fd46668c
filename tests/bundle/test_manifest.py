import tomllib

import pytest

from mr2ct.bundle.manifest import Manifest

TEXT = """
format = 1
name = "ours"
site = "brain"
sequence = "T1"
intended_use = "Tests"
licence = "None"
preprocessing = { spacing_mm = [1, 1, 1], normalisation = { percentile = 50, target = 0.5 } }
network = { dimensions = 2 }
known_answer = { file = "known-answer.npz", sha256 = "aa" }
graphs.fp32 = { file = "fp32.onnx", sha256 = "bb", tolerance_hu = 1 }
graphs.int8 = { file = "int8.onnx", sha256 = "cc", tolerance_hu = 3, mae_hu = 70 }
"""


def sha256(old="", new=""):
    assert old in TEXT
    return Manifest.model_validate(tomllib.loads(TEXT.replace(old, new))).sha256


def test_a_models_hash_is_the_same_in_every_release():
    """Sites have signed such hashes. Neither a new key nor a changed default may alter it."""
    assert sha256() == "c86baccd5a77b8ce87e125603edba79563f0794a6060e4bb235726b8ef102296"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("target = 0.5", "target = 0.25"),
        ("[1, 1, 1]", "[1, 1, 2]"),
        ("[1, 1, 1]", "[1, 1, 1], n4 = true"),
        ("dimensions = 2", "dimensions = 2, views = ['coronal']"),
        ("dimensions = 2", "dimensions = 2, hu_range = [-1024, 1500]"),
        ("dimensions = 2", "dimensions = 2, tile_overlap = [0, 8, 8]"),
        ("format = 1", "format = 1\nqa.profile = 'head'"),
        ('"bb"', '"bd"'),
        ('"cc"', '"cd"'),
        ("tolerance_hu = 3", "tolerance_hu = 300"),
    ],
)
def test_what_shapes_the_ct_changes_the_hash(old, new):
    assert sha256(old, new) != sha256()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"ours"', '"theirs" # renamed'),
        ("format = 1", "format = 1\nqa.profile = 'limb'"),
        ("mae_hu = 70", "mae_hu = 71"),
        ("[1, 1, 1]", "[1.0, 1.0, 1.0], n4 = false"),
        ("dimensions = 2", "hu_range = [-1024, 3071], dimensions = 2"),
    ],
)
def test_words_and_spelling_leave_the_hash_alone(old, new):
    assert sha256(old, new) == sha256()
