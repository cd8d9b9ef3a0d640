"""A signature's leading features, mapped on one patient's visits."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from deltarad.cohort.lesion_table import Visit
from deltarad.errors import InputError, Problems, listing, suggestion
from deltarad.execution.progress import log
from deltarad.execution.workers import InThisProcess
from deltarad.features.catalogue import catalogue, find_feature
from deltarad.features.maps.choice import MAX_FEATURES, Choice, choose_features, is_local
from deltarad.features.maps.mapping import LesionMaps, map_scan
from deltarad.modelling.model import Model
from deltarad.modelling.scoring import open_new_study, requirements_of
from deltarad.report.maps.page import MappedLesion, MappedVisit, MapSet
from deltarad.settings.extraction import ExtractionSettings
from deltarad.study.folder import StudyFiles, read_tables
from deltarad.study.lesions.lesion import Observation
from deltarad.study.lesions.scan_study import read_scans
from deltarad.study.lesions.scanning import ScanReader
from deltarad.study.lesions.scans import Scan
from deltarad.study.new_patients import needed_rows, with_models_visits
from deltarad.study.proposals.table import open_proposals
from deltarad.study.study import Requirements, Study

LEADING = 3


def map_patient(
    model: Model, folder: Path, patient: str, features: Sequence[str] | str, top: int | None, radius: int
) -> MapSet:
    """Map the patient's target lesions at each visit that the model reads, with the model's settings."""
    if model.extraction is None:
        raise InputError(
            "This model was trained on a table of features, so it does not say how to compute them from a "
            "scan. Map a scan directly: deltarad maps IMAGE MASK --feature NAME."
        )
    if features and top is not None:
        raise InputError("Either name the features, or give the number of leading ones (--top).")
    names, notes = (features, []) if features else _leading(model, model.extraction, top)
    choice = choose_features(names, model.extraction, radius)
    files, needs = open_new_study(model, folder), requirements_of(model, "none")
    study, scans = _read_patient(files, needs, patient, choice)
    mapped = {scan: map_scan(scan.request, choice, with_records=True)[1] for scan in scans}
    lesions = [
        MappedLesion(lesion.name, [_visit(lesion.at(visit), visit, mapped) for visit in needs.visits])
        for lesion in study.lesions
        if lesion.is_target
    ]
    if others := [lesion.name for lesion in study.lesions if not lesion.is_target]:
        notes.append(f"Not mapped, since they are no targets and enter no signature: {listing(others)}.")
    for note in notes:
        log.info(note)
    return MapSet(lesions, choice, study.settings, model, patient, [*notes, *study.problems.remarks])


def _leading(model: Model, settings: ExtractionSettings, top: int | None) -> tuple[list[str], list[str]]:
    """The signature's first features that have a map, and a sentence on those that were passed over."""
    count, signature = LEADING if top is None else top, model.formula.signature
    if isinstance(count, bool) or not isinstance(count, int) or not 1 <= count <= MAX_FEATURES:
        raise InputError(f"top is a whole number from 1 to {MAX_FEATURES}, not {top!r}.")
    local = {feature.name for feature in catalogue(settings) if is_local(feature)}
    names, passed = list[str](), list[str]()
    for name in dict.fromkeys(given.feature for given in (signature.inputs if signature else ())):
        if len(names) < count:
            (names if name in local else passed).append(name)
    titles = listing(f"{one.label} ({name})" if (one := find_feature(name)) else name for name in passed)
    if not names:
        has = f"has only features of a lesion as a whole: {titles}" if passed else "has no radiomic feature"
        raise InputError(f"The model {has}. So it has none to map. Name one to draw with --feature.")
    sentence = f"Passed over, since they describe a lesion as a whole and have no value at a voxel: {titles}."
    return names, [sentence] * bool(passed)


def _read_patient(
    files: StudyFiles, needs: Requirements, patient: str, choice: Choice
) -> tuple[Study, list[Scan]]:
    """One patient's lesions, checked and paired as for a score, and their scans. Nobody else's is opened."""
    settings, tables = files.settings, read_tables(files, needs)
    if tables.scans is None or files.folder is None:
        raise InputError(f"{files.folder} has no scans.csv, and a map needs the scans. Add one.")
    if patient not in tables.scans.ids:
        raise InputError(
            f"{tables.scans.name} has no patient '{patient}'.{suggestion(patient, tables.scans.ids)} "
            "Spell the id as that table does."
        )
    if files.has_assessments:
        # They may say why a lesion has no outline, which makes no difference to a map.
        settings = settings.with_visits(absent_means_vanished=True)
    study = Study(settings.model_copy(update={"extraction": choice.settings}), patients=[patient])
    own = with_models_visits(
        replace(tables, scans=tables.scans.take(tables.scans.rows_by_id()[patient])), settings.visits
    )
    assert own.scans is not None
    table = needed_rows(own.scans, settings.visits, needs.visits, study.problems)
    reader = ScanReader(files.folder, study.settings, InThisProcess(), cache=False)
    if "proposals" in files.sources:
        with open_proposals(files.folder, settings.columns) as sheet:
            study.problems.add(*(one for one in sheet.problems.found if one.patient in (patient, None, "")))
            reader.proposals = sheet.proposals
    study.problems.raise_if_any()
    read_scans(study, table, needs, reader)
    study.problems.raise_if_any()
    return study, reader.list_scans(table, Problems(), needs_every_visit=False)[0]


def _visit(seen: Observation | None, visit: Visit, mapped: dict[Scan, list[LesionMaps]]) -> MappedVisit:
    """A proposal may have renamed the lesion, so it is found by its row and its name in the mask."""
    if seen is None or seen.record is None:
        return MappedVisit(None, visit)
    key = seen.place, seen.record.mask_index, seen.record.name
    found = (
        one
        for scan, lesions in mapped.items()
        for one in lesions
        if scan.visit is visit
        and (scan.rows[one.lesion.mask_index].place, one.lesion.mask_index, one.lesion.name) == key
    )
    return MappedVisit(next(found), visit)
