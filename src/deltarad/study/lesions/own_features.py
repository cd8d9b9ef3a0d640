"""A `features.csv` beside `scans.csv`: deep or other features, which join those that are extracted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from deltarad.arrays import Floats
from deltarad.cohort.lesion_table import Measure, MeasureSet
from deltarad.cohort.measures import extracted_measures
from deltarad.errors import Problem, Problems, listing
from deltarad.study.ids import of_listed_patients
from deltarad.study.lesions.imported import all_features, models_features
from deltarad.study.lesions.lesion import Observation, read_observations
from deltarad.study.lesions.readers import mark_repeats
from deltarad.study.study import Requirements, Study
from deltarad.study.visits import Timepoint, read_timepoints, timepoint_key
from deltarad.tables.table import Table, level_key, sparing_faulty


@dataclass(frozen=True)
class OwnFeatures:
    measures: tuple[Measure, ...]
    rows: dict[tuple[str, Timepoint], list[Observation]]
    """By patient and time point. One with no lesion's name is of the whole scan, and so of each lesion."""

    def values(self, seen: Observation) -> Floats:
        """Return the table's values for a reading. A repeat reading takes only the rows of its own reader."""
        rows = [
            row
            for row in self.rows.get((seen.patient, timepoint_key(seen.timepoint)), ())
            if row.lesion.casefold() in ("", seen.lesion.casefold()) and seen.is_measured
        ]
        own = [row for row in rows if level_key(row.reader) == level_key(seen.reader)]
        own += [row for row in rows if not (row.is_repeat or seen.is_repeat)]
        values = np.full(len(self.measures), np.nan)
        for row in own:
            values = np.where(np.isnan(values), np.asarray(row.values), values)
        return values

    def unmatched(self, outlined: Sequence[Observation]) -> Iterator[Problem]:
        """Find the table's rows at these visits that name a lesion which the masks do not have."""
        names: dict[tuple[str, Timepoint], set[str]] = {}
        for one in outlined:
            names.setdefault((one.patient, timepoint_key(one.timepoint)), set()).add(one.lesion.casefold())
        for visit, known in names.items():
            for row in self.rows.get(visit, ()):
                if row.lesion and row.lesion.casefold() not in known and not row.is_repeat:
                    message = f"the masks at {row.timepoint} have no lesion of this name."
                    yield row.place.problem(
                        "unknown-lesion", message, "Name it as the scans table or the mask does."
                    )

    def note_missing(self, observations: Sequence[Observation], problems: Problems) -> None:
        used = (one for one in observations if one.visit is not None and one.is_measured and one.is_target)
        if lacking := sorted(
            {f"{one.patient} at {one.timepoint}" for one in used if np.isnan(self.values(one)).all()}
        ):
            words = "Scans with a lesion that the features table lacks, so that those features are missing"
            problems.note("imputed", f"{words} ({len(lacking)}): {listing(lacking)}.")


def read_own_features(study: Study, table: Table, scans: Table, needs: Requirements) -> OwnFeatures | None:
    """Read the study's own features. Returns None if a stored model takes none of them."""
    extracted = {measure.name for measure in extracted_measures(study.settings.extraction)}
    if isinstance(needs.features, MeasureSet):
        wanted = tuple(one for one in needs.features.measures if one.name not in extracted)
        if not wanted:
            return None
        needs = replace(needs, features=MeasureSet(wanted))
    elif twice := [name for name in table.columns if name in extracted]:
        message = f"{listing(twice, most=3)} would also be extracted from the scans."
        remedy = "Keep only your own features in this table, or keep it and remove the scans table."
        raise table.error("two-tables", message, remedy)
    table = of_listed_patients(table, study.patients, study.problems, refuse_others=not needs.is_scoring)
    known = set(map(timepoint_key, read_timepoints(scans)))
    if strange := {
        text for text in read_timepoints(table) if timepoint_key(text) not in known and not needs.is_scoring
    }:
        message = f"{scans.name} has no timepoint {listing(sorted(strange))}."
        raise table.error("visits", message, "Name the visits alike in both, or remove those rows.")
    return sparing_faulty(partial(_read, study, needs), table.without(study.excluded), study.problems)[1]


def _read(study: Study, needs: Requirements, table: Table) -> OwnFeatures:
    settings = study.settings
    if isinstance(needs.features, MeasureSet):
        measures, values = models_features(table, needs.features, with_sizes=False)
    else:
        # The masks give the sizes that the comparators take.
        columns = settings.columns.model_copy(update={"diameter": None, "volume": None})
        measures, values = all_features(table, settings.model_copy(update={"columns": columns}), needs)
    observed = mark_repeats(
        read_observations(table, settings.visits), settings.visits.reader, every_timepoint=True
    )
    rows: dict[tuple[str, Timepoint], list[Observation]] = {}
    problems = Problems()
    for one, own in zip(observed, values, strict=True):
        visit = rows.setdefault((one.patient, timepoint_key(one.timepoint)), [])
        if twin := next((row for row in visit if _reading(row) == _reading(one)), None):
            remedy = "Remove the repeat, or give each lesion its own name in a 'lesion' column."
            problems.add(one.place.problem("lesion-twice", f"this lesion is also on {twin.place}.", remedy))
        if not np.isnan(own).all():
            visit.append(replace(one, values=own))
    problems.raise_if_any()
    return OwnFeatures(measures.measures, rows)


def _reading(row: Observation) -> tuple[str, str]:
    return row.lesion.casefold(), level_key(row.reader)
