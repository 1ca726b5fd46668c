import pytest

import mr2ct
from mr2ct.bundle.limits import Limit, QaLimits
from mr2ct.io.dicom.read.parts import lenient_values
from mr2ct.io.dicom.read.patient import stated_ages_years
from mr2ct.io.dicom.write.derived import item
from mr2ct.qa.checks.population import check_population


def population(limits, **tags):
    with lenient_values():
        return check_population(stated_ages_years(item(**{"StudyDate": "20240615"} | tags)), limits)


def ages(**bounds):
    return QaLimits(measures={"age_years": Limit(source="Tests", patients=0, **bounds)})


@pytest.mark.parametrize(
    ("tags", "level", "value"),
    [
        ({"PatientAge": "041Y"}, "pass", 41),
        ({"PatientAge": "41"}, "pass", 41),
        ({"PatientAge": "018Y"}, "pass", 18),
        ({"PatientAge": "004Y"}, "review", 4),
        ({"PatientAge": "4 y"}, "review", 4),
        ({"PatientAge": "048M"}, "review", 4),
        ({"PatientAge": "052W"}, "review", 1),
        ({"PatientAge": "073D"}, "review", 0.2),
        ({"PatientBirthDate": "20060615"}, "pass", 18),
        ({"PatientBirthDate": "20060616"}, "review", 17),
        ({"PatientBirthDate": "1980.05.01"}, "pass", 44),
        ({"PatientBirthDate": "20200101", "StudyDate": "", "SeriesDate": "20240615"}, "review", 4),
        # If the two disagree, neither may hide a child.
        ({"PatientAge": "004Y", "PatientBirthDate": "19800501"}, "review", 4),
        ({"PatientAge": "041Y", "PatientBirthDate": "20200501"}, "review", 4),
        # What an anonymiser wrote in one does not spoil the other.
        ({"PatientAge": "000Y", "PatientBirthDate": "19800501"}, "pass", 44),
        ({"PatientAge": "041Y", "PatientBirthDate": "20240615"}, "pass", 41),
    ],
)
def test_the_age_is_judged(brain, tags, level, value):
    check = population(brain.qa, **tags)
    assert (check.level, check.value) == (level, value)


@pytest.mark.parametrize(
    "tags",
    [
        {},
        {"PatientAge": "000Y"},
        {"PatientAge": "999Y"},
        {"PatientAge": "***", "PatientBirthDate": "***"},
        {"PatientBirthDate": "19800501", "StudyDate": ""},
        *({"PatientBirthDate": day} for day in ("00010101", "19000101", "19700101", "20240615", "20300101")),
    ],
)
def test_an_unknown_age_passes_only_a_model_for_any_age(brain, tags):
    check = population(brain.qa, **tags)
    assert (check.level, check.value) == ("review", "unknown")
    assert "give no age" in check.message
    assert population(ages(), **tags).level == "pass"


def test_a_model_for_children_doubts_an_adult():
    assert population(ages(review_above=16), PatientAge="004Y").level == "pass"
    assert population(ages(review_above=16), PatientAge="004Y", PatientBirthDate="19800501").level == "review"


def test_a_bundle_without_an_age_limit_asks_for_review_and_names_the_age():
    check = population(QaLimits(), PatientAge="004Y")
    assert (check.level, check.value) == ("review", 4)
    assert "4 years" in check.message


@pytest.mark.parametrize(("name", "age"), [("philips-mprage", 41), ("siemens-t1-2d", 51)])
def test_the_real_heads_pass(data, brain, name, age):
    check = check_population(stated_ages_years(mr2ct.inspect(data / f"head/{name}.zip")[0].header), brain.qa)
    assert (check.level, check.value) == ("pass", age)
