"""`mr2ct prepare`: every patient's pair, the doubtful ones set aside, and the rest split by patient."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from statistics import median, mode

from tqdm import tqdm

from mr2ct.core.atomic_files import published_folder
from mr2ct.core.errors import InputError, UsageError
from mr2ct.core.threads import CORES
from mr2ct_models.preparation.cases import shuffled
from mr2ct_models.preparation.contact_sheet import write_contact_sheet
from mr2ct_models.preparation.outcome import Outcome
from mr2ct_models.preparation.pairs import Options, prepare_patient
from mr2ct_models.preparation.sources import PatientSources, find_patients

MAX_PATIENTS_AT_ONCE = 8


def prepare(source: Path, output: Path, options: Options) -> list[Outcome]:
    """Prepares every patient into a new folder. One patient's unreadable scan does not stop the others."""
    if not 0 <= options.validation_share < 1:
        raise UsageError("--validation-share must be at least 0 and under 1.")
    patients = find_patients(source)
    with published_folder(output) as folder:

        def attempt(patient: PatientSources) -> Outcome:
            try:
                return prepare_patient(patient, folder / "train" / patient.name, options)
            except InputError as error:
                return Outcome(patient.name, "refused", str(error))

        with ThreadPoolExecutor(min(CORES, MAX_PATIENTS_AT_ONCE)) as pool:
            outcomes = list(tqdm(pool.map(attempt, patients), "Preparing", len(patients), unit="patient"))
        if all(one.placed == "refused" for one in outcomes):
            reasons = "".join(f"\n  {one.patient}: {one.note}" for one in outcomes[:20])
            raise InputError(f"No patient could be prepared.{reasons}")
        outcomes = split_by_patient(flag_unusual_sequences(flag_poor_registrations(outcomes)), options)
        for one in outcomes:
            if one.placed in ("val", "flagged"):
                (folder / one.placed).mkdir(exist_ok=True)
                (folder / "train" / one.patient).rename(folder / one.placed / one.patient)
        write_contact_sheet(folder, outcomes)
    return outcomes


def flag_poor_registrations(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """Flags each pair whose scans agree too little."""
    usual = median([one.agreement.similarity for one in outcomes if one.agreement] or [0])
    return [
        replace(one, placed="flagged", note=" ".join(doubts))
        if one.agreement and (doubts := one.agreement.doubts(usual))
        else one
        for one in outcomes
    ]


def flag_unusual_sequences(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """Flags each patient whose MR, by its tags, is of another kind than most of the cohort's."""
    usual = mode([one.kind_of_mr for one in outcomes if one.kind_of_mr] or [None])
    return [
        replace(one, placed="flagged", note=f"Its MR is {one.kind_of_mr}, and most are {usual}. {one.note}".strip())
        if one.kind_of_mr not in (None, usual)
        else one
        for one in outcomes
    ]


def split_by_patient(outcomes: Sequence[Outcome], options: Options) -> list[Outcome]:
    """Moves a share of the pairs to `val`. Those of one Patient ID stay together, unless an anonymiser gave all one."""
    informative = len({one.person for one in outcomes if one.person}) > 1

    def person(one: Outcome) -> str:
        return one.person if informative and one.person else one.patient

    people = shuffled({person(one) for one in outcomes if one.placed == "train" and one.agreement}, options.seed)
    wanted = max(1, round(options.validation_share * len(people))) if options.validation_share else 0
    held_out = people[: min(wanted, len(people) - 1)]
    return [
        replace(one, placed="val") if one.placed == "train" and person(one) in held_out else one for one in outcomes
    ]
