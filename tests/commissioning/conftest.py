import pytest


@pytest.fixture
def no_case_reports(monkeypatch):
    """Drawing each case's pictures takes most of a small cohort's time."""
    monkeypatch.setattr("mr2ct.dose.patient.validation_report", lambda compared: "")
