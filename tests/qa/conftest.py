import pytest

import mr2ct
from tests.qa.cases import HEADS
from tests.qa.variations import Subject


@pytest.fixture(scope="module", params=["Philips", "Siemens"])
def head(request, data):
    return Subject(mr2ct.read_series(data / HEADS[request.param]).image)
