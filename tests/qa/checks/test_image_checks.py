"""The checks both ways, on real images. `benchmarks/qa_cases.py` runs the whole table."""

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from hypothesis import strategies as st

import mr2ct
import mr2ct_models
from mr2ct.bundle.limits import Limit, QaLimits
from mr2ct.imaging.grid import Grid
from mr2ct.imaging.outline import fill_holes
from mr2ct.phantom import head_phantom
from mr2ct.qa.findings import check_image
from mr2ct.qa.judge import NO_LIMITS
from mr2ct.qa.path_lengths import path_lengths
from mr2ct.qa.record import failures
from mr2ct.qa.scan import Scan
from tests.qa import cases
from tests.qa import variations as vary


def failed(image, manifest):
    return failures(cases.without_network(image, manifest).values())


def findings_of(signal, limits, *, hu=None, body=None, spread=None, spacing=(2.0, 2.0, 2.0)):
    grid = Grid(signal.shape[::-1], spacing, (0.0, 0.0, 0.0))
    body = signal > 0 if body is None else body
    arrays = (signal, np.where(body, 40, -1000) if hu is None else hu, 0 * signal if spread is None else spread)
    mr, ct, uncertainty = (grid.image(np.asarray(one, np.float32)) for one in arrays)
    return check_image(mr, Scan.of(mr, ct, grid.image(body), uncertainty), limits)


def named(findings, name):
    return next(check for check in findings.checks if check.name == name)


def cylinder(centre_x=40, radius=25):
    """Along z, in a box of 80 × 80 × 40 voxels. `centre_x` may vary by slice."""
    z, y, x = np.indices((40, 80, 80))
    return 100.0 * (np.hypot(x - np.reshape(centre_x, (-1, 1, 1)), y - 40) < radius + 0 * z)


@pytest.mark.parametrize("change", cases.SOUND)
def test_a_sound_head_fails_nothing(head, brain, change):
    assert failed(cases.SOUND[change](head), brain) == []


@pytest.mark.parametrize("change", cases.UNSOUND)
def test_an_unsound_head_fails(head, brain, change):
    check, make = cases.UNSOUND[change]
    assert check in failed(make(head), brain)


@pytest.mark.parametrize("change", cases.FLAGGED)
def test_a_void_at_the_skull_is_flagged(head, brain, change):
    assert cases.without_network(cases.FLAGGED[change](head), brain)["signal-void"].level == "review"


def test_a_turned_head_is_named_so(brain):
    phantom = head_phantom(2)
    for signs, words in (((1, 1, -1), "upside down"), ((1, -1, 1), "front to back")):
        anatomy = cases.without_network(vary.turned(phantom, np.diag(signs)), brain)["anatomy"]
        assert anatomy.level == "fail"
        assert words in anatomy.message
    assert cases.without_network(phantom, brain)["anatomy"].level == "pass"


@pytest.mark.parametrize(("doubts", "level"), [(3, "review"), (4, "fail")])
def test_many_doubts_together_fail(brain, doubts, level):
    names = ["head_likeness", "skull_share", "head_size", "coherence"][:doubts]
    strict = brain.qa.measures | dict.fromkeys(names, Limit(review_below=2, source="Never met", patients=0))
    manifest = brain.model_copy(update={"qa": brain.qa.model_copy(update={"measures": strict})})
    assert cases.without_network(head_phantom(4), manifest)["anatomy"].level == level


def test_a_head_cut_at_the_side_has_usable_slices_only_above_the_cut(brain):
    head = vary.Subject(head_phantom(2))
    signal = sitk.GetArrayFromImage(vary.cut(head, (1, 0, 0), 22))[::2, ::2, ::2]
    findings = findings_of(signal, brain.qa, body=fill_holes(signal > 100))
    assert named(findings, "truncation").level == "fail"
    assert findings.usable_slices.from_mm > head.middle[2] + 40


def test_the_shipped_network_passes_a_real_head_and_its_void_is_outlined(data, tmp_path):
    head = vary.Subject(mr2ct.read_series(data / cases.HEADS["Philips"]).image)
    centre_mm = head.grid.points(head.middle + head.under_skin((1, 0, 0.6), 10))
    sitk.WriteImage(vary.void(head), tmp_path / "mr.nii")
    qa = mr2ct.convert(tmp_path / "mr.nii", tmp_path / "out", mr2ct_models.load("brain-t1")).qa
    levels = {check.name: check.level for check in qa.checks}
    assert levels["signal-void"] == "review"
    assert levels["anatomy"] == levels["truncation"] == levels["hu-plausibility"] == "pass"
    (void,) = qa.signal_voids
    assert np.linalg.norm(void.centre_lps_mm - centre_mm) < 15
    mask = sitk.ReadImage(tmp_path / "out/signal-void.nii.gz")
    assert mask[mask.TransformPhysicalPointToIndex(centre_mm)] == 1
    assert 30 < sitk.GetArrayViewFromImage(mask).sum() * np.prod(mask.GetSpacing()) / 1000 < 66  # the sphere's volume


@pytest.mark.parametrize("path", [*cases.PHANTOMS, *cases.LIVERS[1:], "limb-pairs/dicom/STS_015-mr.zip"])
def test_another_object_is_no_head(data, brain, path):
    assert "anatomy" in failed(mr2ct.read_series(data / path).image, brain)


@pytest.mark.parametrize("name", cases.GENERATED)
def test_noise_and_plain_shapes_are_no_anatomy(brain, limb, name):
    image = cases.GENERATED[name]()
    assert "anatomy" in failed(image, brain)
    assert "anatomy" in failed(image, limb)


def test_limb_crops_fail_only_truncation(data, limb):
    crops = [*data.glob("limb-pairs/val/*/mr.nii.gz"), *data.glob("limb-pairs/dicom/*-mr.zip")]
    assert [failed(mr2ct.read_series(path).image, limb) for path in crops] == [["truncation"]] * 11


@pytest.mark.parametrize("path", [cases.HEADS["Siemens"], *cases.PHANTOMS[:3]])
def test_another_object_is_no_limb(data, limb, path):
    assert "anatomy" in failed(mr2ct.read_series(data / path).image, limb)


def test_the_ends_of_a_limb_are_no_cut(limb):
    findings = findings_of(cylinder(), limb.qa)
    assert named(findings, "truncation").level == "pass"
    assert (findings.usable_slices.from_mm, findings.usable_slices.to_mm) == (0, 78)


def test_usable_slices_end_where_the_limb_leaves_the_box(limb):
    findings = findings_of(cylinder(centre_x=[40] * 25 + [70] * 15), limb.qa)
    check = named(findings, "truncation")
    assert check.level == "fail"
    assert "patient's left" in check.message
    assert check.value == pytest.approx(2 * 2 * np.sqrt(25**2 - 9**2), abs=5)
    assert findings.usable_slices.from_mm == 0
    assert 44 <= findings.usable_slices.to_mm < 50


def test_a_cut_arm_beside_a_whole_trunk_asks_for_review(limb):
    findings = findings_of(cylinder(centre_x=30) + cylinder(centre_x=77, radius=12), limb.qa)
    assert named(findings, "truncation").level == "review"


@pytest.mark.parametrize(("radius_mm", "level"), [(6, "pass"), (20, "review"), (36, "fail")])
def test_a_void_in_a_limb_is_judged_by_its_size(limb, radius_mm, level):
    z, y, x = 2 * np.indices((40, 80, 80))
    hole = (z - 40) ** 2 + (y - 80) ** 2 + (x - 80) ** 2 < radius_mm**2
    findings = findings_of(cylinder() * ~hole, limb.qa, body=cylinder() > 0)
    assert named(findings, "signal-void").level == level
    assert [void.radius_mm for void in findings.signal_voids] == [pytest.approx(radius_mm, abs=4)] * (level != "pass")


@pytest.mark.parametrize(
    ("hu", "level"), [(40, "pass"), (-100, "pass"), (150, "review"), (900, "fail"), (-550, "fail")]
)
def test_impossible_hu_fail(limb, hu, level):
    assert named(findings_of(cylinder(), limb.qa, hu=np.full((40, 80, 80), hu)), "hu-plausibility").level == level


def test_a_local_cluster_of_disagreement_counts_though_the_mean_hardly_moves(limb):
    spread = np.full((40, 80, 80), 70.0)
    assert named(findings_of(cylinder(), limb.qa, spread=spread), "uncertainty").level == "pass"
    spread[14:26, 34:46, 44:56] = 530
    check = named(findings_of(cylinder(), limb.qa, spread=spread), "uncertainty")
    assert spread.mean() < 74
    assert (check.level, check.value) == ("review", pytest.approx(530, abs=1))


def test_path_lengths_of_a_water_cylinder():
    findings = findings_of(cylinder(), QaLimits(), hu=np.zeros((40, 80, 80)))
    for beam in path_lengths(findings.scan, findings.centre_mm).beams:
        assert beam.depth_mm == pytest.approx(50, abs=1.5)
        assert beam.synthetic_mm == pytest.approx(50, abs=1.5)
        assert beam.bulk_density_mm == pytest.approx(1.0285 * beam.synthetic_mm, abs=0.4)  # soft tissue is 30 HU


@settings(max_examples=60)
@given(
    shape=st.tuples(*[st.integers(1, 14)] * 3),
    spacing=st.tuples(*[st.sampled_from([0.5, 2.0, 9.0, 40.0])] * 3),
    filled=st.sampled_from([0, 0.01, 0.5, 1]),
    even=st.booleans(),
    has_body=st.booleans(),
)
def test_odd_volumes_are_judged_without_a_crash(brain, limb, shape, spacing, filled, even, has_body):
    random = np.random.default_rng(0)
    signal = (random.random(shape) < filled) * (1.0 if even else random.normal(2, 3, shape))
    for limits in (brain.qa, limb.qa, QaLimits()):
        findings = findings_of(signal, limits, body=(signal > 0) & has_body, spacing=spacing)
        assert all(np.isfinite(check.value) for check in findings.checks)
        assert len(path_lengths(findings.scan, findings.centre_mm).beams) == 12
    assert {(check.level, check.message) for check in findings.checks} == {("review", NO_LIMITS)}
    assert "anatomy" in failures(findings_of(signal, brain.qa, spacing=spacing).checks)


def test_the_face_and_neck_are_not_validated_and_the_vault_is(data, brain):
    head = vary.Subject(mr2ct.read_series(data / cases.HEADS["Philips"]).image)
    signal = head.voxels[::2, ::2, ::2]
    findings = findings_of(signal, brain.qa, body=head.inside[::2, ::2, ::2])
    (region,) = [one for one in findings.regions if one.name == "NOT_VALIDATED"]
    marked, heights_mm = region.on(findings.scan.grid, findings.scan.body), head.z[::2, 0, 0]
    assert 20 < findings.not_validated.body_percent < 40
    assert not marked[heights_mm > -45].any()
    assert np.array_equal(marked[heights_mm < -120], findings.scan.body[heights_mm < -120])
