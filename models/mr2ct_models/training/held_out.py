"""Finds out whose the unpaired scans of a run are, so that no held-out patient is trained on."""

import re
from collections.abc import Sequence

import numpy as np

from mr2ct.bundle.training_scans import fingerprint_of, matching
from mr2ct.io.series import inspect
from mr2ct_models.preparation.cases import Case
from mr2ct_models.preparation.reading import read_scan
from mr2ct_models.preparation.scan_tags import pseudonym


def find_owners(further: Sequence[Case], prepared: Sequence[Case]) -> dict[Case, set[str]]:
    """For each unpaired scan, the prepared patients whose scan it is.

    It is theirs if it or its folder bears their name, if it has their Patient ID, or if it shows a scan of theirs.
    """
    owners = {case: _by_name(case, prepared) | _by_patient_id(case, prepared) for case in further}
    for modality in ("MR", "CT"):
        unknown = [
            (case, path) for case in further for kind, path in case.scans if kind == modality and not owners[case]
        ]
        known = [(case.patient, path) for case in prepared for kind, path in case.scans if kind == modality]
        if not (unknown and known):
            continue
        fingerprints = np.concatenate([fingerprint_of(read_scan(path, modality), modality) for _, path in known])
        for case, path in unknown:
            same = matching(read_scan(path, modality), modality, fingerprints)
            owners[case] = {known[index][0] for index in np.flatnonzero(same)}
    return owners


def _by_name(case: Case, prepared: Sequence[Case]) -> set[str]:
    names = "/".join(case.files[0].parts[-2:])
    patients = {one.patient for one in prepared}
    return {name for name in patients if re.search(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", names, re.IGNORECASE)}


def _by_patient_id(case: Case, prepared: Sequence[Case]) -> set[str]:
    if not any(one.person for one in prepared):
        return set()
    identifiers = {str(part.header.get("PatientID") or "").strip() for part in inspect(case.files[0]) if part.header}
    people = set(map(pseudonym, identifiers))
    return {one.patient for one in prepared if one.person and one.person in people}
