"""A cohort's outcome as JSON, CSV and a page."""

from collections import defaultdict
from pathlib import Path

from mr2ct.commissioning.signing import entry_for
from mr2ct.commissioning.statistics import Statistic
from mr2ct.commissioning.summary import COHORT_FILE, CONSTANCY_FILE, Cohort, Constancy
from mr2ct.core.atomic_files import replace_text
from mr2ct.core.csv_tables import write_rows
from mr2ct.core.errors import InputError
from mr2ct.reporting.charts import box_plot
from mr2ct.reporting.pages import render

MOST_BOXES = 24


def write_cohort(output: Path, cohort: Cohort) -> None:
    """Writes `cohort.json`, `summary.csv`, `patients.csv` and `report.html`."""
    columns = [name for name in Statistic.model_fields if name != "values"]
    summary = [[getattr(each, name) for name in columns] for each in cohort.statistics]
    write_rows(output / "summary.csv", [columns, *summary])
    names = [f"{each.group}: {each.name}" + (f" ({each.unit})" if each.unit else "") for each in cohort.statistics]
    rows = [
        [each.case.name, each.passed if cohort.with_dose else None, each.error, *_figures(cohort, each.case.name)]
        for each in cohort.cases
    ]
    write_rows(output / "patients.csv", [["case", "passed", "error", *names], *rows])
    groups = defaultdict(list)
    for statistic in cohort.statistics:
        groups[statistic.group].append(statistic)
    plots = {group: _box_plots(statistics) for group, statistics in groups.items()}
    try:
        entry = entry_for(cohort)
    except InputError:
        entry = None
    replace_text(output / "report.html", render("cohort.html", cohort=cohort, entry=entry, groups=groups, plots=plots))
    replace_text(output / COHORT_FILE, cohort.model_dump_json(indent=1) + "\n")


def write_constancy(output: Path, constancy: Constancy) -> None:
    """Writes `constancy.json` and `report.html`."""
    replace_text(output / "report.html", render("constancy.html", constancy=constancy))
    replace_text(output / CONSTANCY_FILE, constancy.model_dump_json(indent=1) + "\n")


def _figures(cohort: Cohort, case: str) -> list[float | None]:
    return [statistic.values.get(case) for statistic in cohort.statistics]


def _box_plots(statistics: list[Statistic]) -> list[str]:
    """One for each unit, of the figures that the most patients have."""
    by_unit: dict[str, dict[str, list[float]]] = defaultdict(dict)
    for each in sorted(statistics, key=lambda each: -each.patients):
        by_unit[each.unit][each.name] = list(each.values.values())
    return [box_plot(dict(list(rows.items())[:MOST_BOXES]), unit) for unit, rows in by_unit.items()]
