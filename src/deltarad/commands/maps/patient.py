"""A signature's leading features, mapped on one patient's visits."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import pandas as pd

from deltarad.cohort.lesion_table import MeasureSet, Visit
from deltarad.errors import InputError, Problems, listing, suggestion
from deltarad.execution.progress import log
from deltarad.features.catalogue import catalogue, find_feature
from deltarad.features.maps.choice import MAX_FEATURES, choose_features, is_local
from deltarad.features.maps.mapping import LesionMaps, map_scan
from deltarad.features.record import ScanRequest
from deltarad.features.selection import Selection
from deltarad.modelling.model import Model
from deltarad.modelling.scoring import requirements_of, scoring_settings
from deltarad.report.maps.page import MappedLesion, MappedVisit, MapSet
from deltarad.settings.extraction import ExtractionSettings
from deltarad.study.folder import StudyFiles, find_settings, find_sources, read_tables
from deltarad.study.lesions.lesion import Observation
from deltarad.study.lesions.scans import Scan, read_scan_list
from deltarad.study.loading import load_study
from deltarad.study.proposals.decisions import read_decisions
from deltarad.study.study import Requirements, Study

LEADING = 3
Read = Callable[[ScanRequest], tuple[Selection, list[LesionMaps]]]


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
    needs = _only_scans(requirements_of(model, "none"))
    loaded, scans = _read_patient(_open_study(model, folder), needs, patient)
    reached = loaded.reached[patient]
    own, study = _model_of_visit(model, loaded, reached)
    names, notes = (features, []) if features else _leading(own, model.extraction, top)
    choice = choose_features(names, model.extraction, radius)
    if loaded.earlier:
        notes.append(f"The follow-up here, and the model, are those of {reached}. No visit between is drawn.")
    read = cache(partial(map_scan, choice=choice, with_records=True))
    lesions = _map_targets(study, needs.visits, scans, read)
    if others := [lesion.name for lesion in study.lesions if not lesion.is_target]:
        notes.append(f"Not mapped, since they are no targets and enter no signature: {listing(others)}.")
    for note in notes:
        log.info(note)
    # A note on the whole study may list other patients.
    notes += dict.fromkeys(one.public for one in loaded.problems.found if one.patient == patient)
    return MapSet(lesions, choice, study.settings, own, patient, notes)


def _model_of_visit(model: Model, loaded: Study, followup: str) -> tuple[Model, Study]:
    """The model and the study of one follow-up: as for a score, the last that the patient has reached."""
    pairs = zip(reversed(model.by_visit), reversed([*loaded.earlier, loaded]), strict=False)
    return next(pair for pair in pairs if pair[1].settings.visits.followup == followup)


def _map_targets(
    study: Study, visits: Sequence[Visit], scans: Sequence[Scan], read: Read
) -> list[MappedLesion]:
    return [
        MappedLesion(one.name, [MappedVisit(_maps_of(one.at(at), scans, read), at) for at in visits])
        for one in study.lesions
        if one.is_target
    ]


def _only_scans(needs: Requirements) -> Requirements:
    """The same visits, with no features, factors or outcome."""
    earlier = tuple(map(_only_scans, needs.earlier))
    return Requirements(visits=needs.visits, features=MeasureSet(), outcome="none", earlier=earlier)


def _leading(model: Model, settings: ExtractionSettings, top: int | None) -> tuple[list[str], list[str]]:
    """The signature's first features that have a map, and a sentence on those that were passed over."""
    count, signature = _checked_count(top), model.formula.signature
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


def _checked_count(top: int | None) -> int:
    count = LEADING if top is None else top
    if isinstance(count, bool) or not isinstance(count, int) or not 1 <= count <= MAX_FEATURES:
        raise InputError(f"top is a whole number from 1 to {MAX_FEATURES}, not {top!r}.")
    return count


def _open_study(model: Model, folder: Path) -> StudyFiles:
    """Open only the tables that lead to scans, since a map needs no factor, response or outcome."""
    sources, settings = find_sources(folder), scoring_settings(model, find_settings(folder))
    if "scans" not in sources:
        raise InputError(f"{folder} has no scans.csv, and a map needs the scans. Add one.")
    if StudyFiles(settings, sources).has_assessments:
        # They may say why a lesion has no outline, which makes no difference to a map.
        settings = settings.with_visits(absent_means_vanished=True)
    response = settings.response.model_copy(update={"targets_only": False})
    return StudyFiles(
        settings.model_copy(update={"response": response}),
        {stem: source for stem, source in sources.items() if stem in ("patients", "scans", "proposals")},
        folder,
    )


def _read_patient(files: StudyFiles, needs: Requirements, patient: str) -> tuple[Study, list[Scan]]:
    """One patient's lesions, checked and paired as for a score, and their scans."""
    tables = read_tables(files, needs)
    assert tables.patients is not None and tables.scans is not None and files.folder is not None
    for table in (tables.scans, tables.patients):
        if patient not in table.ids:
            raise InputError(
                f"{table.name} has no patient '{patient}'.{suggestion(patient, table.ids)} "
                "Spell the id as that table does."
            )
    people, rows = (table.take(table.rows_by_id()[patient]) for table in (tables.patients, tables.scans))
    # The loader sets aside everyone whom the patients table lacks, before it opens a scan.
    alone = replace(files, sources={**files.sources, "patients": pd.DataFrame(dict(people.columns))})
    study = load_study(alone, needs, cache=False)
    found = study.problems.found
    study.problems.found = [one for one in found if one.patient in (patient, None) and one.code != "unused"]
    study.problems.raise_if_any()
    folder, decisions = files.folder, read_decisions(files, rows, Problems())
    # The loader has already refused a replaced scan.
    scans, _ = read_scan_list(
        rows, folder, files.settings.visits, decisions, Problems(), checksums=None, needs_every_visit=False
    )
    return study, scans


def _maps_of(seen: Observation | None, scans: Sequence[Scan], read: Read) -> LesionMaps | None:
    """Find an observation's maps by its row and its place in the scan, as a proposal may have renamed it."""
    if seen is None or seen.record is None:
        return None
    key = seen.place, seen.record.name, seen.record.centroid_mm
    return next(
        one
        for scan in scans
        if any(row.place == seen.place for row in scan.rows)
        for one in read(scan.request)[1]
        if (scan.rows[one.lesion.mask_index].place, one.lesion.name, one.lesion.outline.centroid_mm) == key
    )
