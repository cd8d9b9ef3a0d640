"""`labs.csv`, with a column or a row for each test, and the tests that other tables hold."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np

from deltarad.arrays import Floats
from deltarad.errors import WHOLE_STUDY, InputError, Place, Problems, listing, suggestion
from deltarad.settings.study import Settings
from deltarad.study.accounts import lab_names, stated_meanings
from deltarad.study.checks.column_names import name_fault
from deltarad.study.checks.missing_codes import check_missing_codes
from deltarad.study.folder import Tables
from deltarad.study.ids import of_listed_patients
from deltarad.study.labs.names import is_blood_test, is_bookkeeping
from deltarad.study.labs.results import LEAST_PATIENTS, Labs, Result
from deltarad.study.labs.spellings import likeness, split_unit
from deltarad.study.labs.units import scale_of
from deltarad.study.study import Requirements, Study
from deltarad.study.visits import dates_of, read_timepoints, timepoint_key
from deltarad.tables.numbers import as_numbers, parse_column
from deltarad.tables.table import Table, level_key, name_key, sparing_faulty

MOST_TESTS = 200
# A test is seldom repeated within a day, so with fewer days than this for each value there are several tests.
LEAST_DAYS_A_VALUE = 0.67
_BEYOND_LIMIT = re.compile(r"^\s*[<>≤≥\uff1c\uff1e]=?\s*(?=[-.,\d])")
# A whole number of so many digits that never recurs, and is not rounded, labels a sample.
LEAST_SAMPLE_NUMBER = 10**6

Source = tuple[Table, str]
"""A test's rows, and the column that has its values."""
Wanted = Mapping[str, str]
"""The tests that are asked for by name, each with its unit if that is known."""


def read_labs(study: Study, tables: Tables, needs: Requirements) -> Labs:
    """Read the tests that the settings or the model name, or else all those of the labs table."""
    if needs.is_training and (features := tables.own_features or tables.features):
        check_no_blood_tests(study, features, needs)
    try:
        return _read_tests(study, tables, needs)
    except InputError:
        # A faulty table's tests are still tests, and must not be reported as columns that are not used.
        if tables.labs and "test" not in tables.labs.meanings:
            study.labs = {
                name: {} for name in _chosen_tests(tables.labs, _wanted(study, needs), study.settings)
            }
        raise


def _wanted(study: Study, needs: Requirements) -> Wanted:
    scales = {name: scale for one in (*needs.earlier, needs) for name, scale in one.lab_scales.items()}
    return {name: scale_of(name, scales).unit for name in lab_names(study.settings, needs)}


def _read_tests(study: Study, tables: Tables, needs: Requirements) -> Labs:
    wanted, problems = _wanted(study, needs), study.problems
    labs = _of_lesion_tables(study, tables, wanted, by_whole_name=True)
    if tables.labs and (wanted or not needs.is_scoring):
        table = of_listed_patients(tables.labs, study.patients, problems, refuse_others=not needs.is_scoring)
        read = partial(_read_table, wanted=wanted, settings=study.settings, notes=problems)
        found = sparing_faulty(read, table.without(study.excluded), problems)[1]
        _check_not_in_both(found, [*labs, *_feature_columns(tables)], table)
        labs |= found
    if needs.is_scoring:
        lacking = {name: unit for name, unit in wanted.items() if name not in labs}
        labs |= _of_lesion_tables(study, tables, lacking, by_whole_name=False)
    # New patients who lack a test are refused one by one.
    for name in (name for name in wanted if name not in labs and not needs.is_scoring):
        hint = suggestion(name, _tests_of(tables.labs) if tables.labs else ()).strip()
        problems.add(
            WHOLE_STUDY.problem(
                "no-lab",
                f"The study has no laboratory test '{name}', which [labs] tests names.",
                hint or "Give it in labs.csv, with each value's patient and date.",
            )
        )
    return dict(sorted(labs.items()))


def _tests_of(table: Table) -> dict[str, Source]:
    if "test" not in table.meanings:
        others = {table.id_column, *(table.meanings.get(one) for one in ("date", "timepoint", "unit"))}
        return {column: (table, column) for column in table.columns if column not in others}
    column, names = table.column_of("value", "the result of each test"), table.text_of("test")
    unnamed = (row for row, text in enumerate(table.text(column)) if level_key(text) and not names[row])
    table.refuse(unnamed, "no-name", lambda _: "a value has no test.", "Name the test.")
    rows: dict[str, list[int]] = {}
    for row, name in enumerate(names):
        rows.setdefault(name_key(level_key(name)), []).append(row)
    return {min(names[row] for row in own): (table.take(own), column) for key, own in rows.items() if key}


def _chosen_tests(table: Table, wanted: Wanted, settings: Settings) -> dict[str, Source]:
    tests, ignored = _tests_of(table), set(map(name_key, settings.columns.ignore))
    spare = {name: source for name, source in tests.items() if name_key(name) not in ignored}
    if not wanted:
        return {name: source for name, source in spare.items() if not is_bookkeeping(name)}
    chosen = {name_key(name): name for name in wanted}
    found = {chosen[name_key(name)]: source for name, source in tests.items() if name_key(name) in chosen}
    spare = {name: source for name, source in spare.items() if name_key(name) not in chosen}
    for name in wanted:
        if name not in found and (source := _namesake(name, wanted[name], spare, settings)):
            found[name] = source
    return found


def _namesake(name: str, unit: str, tests: Mapping[str, Source], settings: Settings) -> Source | None:
    """Find the test that has this name but for a unit at the end of either. One in this unit comes first."""
    key, fitting, others = name_key(split_unit(name)[0]), list[str](), list[str]()
    for title, (rows, column) in tests.items():
        if name_key(split_unit(title)[0]) != key:
            continue
        theirs = set(_units(rows, name, column, settings))
        if unit and all(likeness(name, one, unit) == "same" for one in theirs - {""} or theirs):
            fitting.append(title)
        elif "%" not in {unit, *theirs}:  # The share of some cells is another test than their count.
            others.append(title)
    found = fitting or others
    if len(found) > 1:
        message = f"{name} could be {' or '.join(found)}."
        raise tests[found[0]][0].error("column-twice", message, f"Call the right one '{name}'.")
    return tests[found[0]] if found else None


def _read_table(table: Table, wanted: Wanted, settings: Settings, notes: Problems) -> Labs:
    if not len(table):
        return {name: {} for name in wanted}
    if not {"date", "timepoint"} & table.filled_meanings:
        remedy = "Add a 'date' column, or a 'timepoint' column with the names of the visits."
        raise table.error("no-column", "no column says when each value was measured.", remedy)
    tests = _chosen_tests(table, wanted, settings)
    if "test" not in table.meanings:
        _check_is_by_column(table)
    if len(tests) > MOST_TESTS:
        message = f"there are {len(tests)} tests, and the limit is {MOST_TESTS}."
        raise table.error("too-many-tests", message, "Choose among them with [labs] tests.")
    problems, labs = Problems(), Labs()
    times = dict(zip(table.lines, _times(table, problems), strict=True))
    for name, (rows, column) in tests.items():
        with problems.gathering():
            if wanted or _is_of_numbers(rows, column):
                labs[name] = _by_patient(
                    rows, name, column, [times[line] for line in rows.lines], settings, notes
                )
            elif "test" in table.meanings:
                notes.note("unused", f"The laboratory test '{name}' is not of numbers, and is not used.")
    problems.raise_if_any()
    if not (labs or wanted):
        remedy = "Give a column of numbers for each test, or the columns 'test' and 'value'."
        raise table.error("no-lab", "there is no laboratory value.", remedy)
    return labs


def _check_is_by_column(table: Table) -> None:
    """Refuse a table of one row a result whose column of tests is not recognised."""
    samples = list(zip(table.ids, table.text_of("date"), table.text_of("timepoint"), strict=True))
    for column in _tests_of(table):
        filled = [one for one, text in zip(samples, table.text(column), strict=True) if level_key(text)]
        is_repeated = len(set(filled)) < LEAST_DAYS_A_VALUE * len(filled) and _is_of_numbers(table, column)
        if is_repeated or column == table.meanings.get("value"):
            raise table.error(
                "lookalike",
                f"'{column}' seems to hold the results of several tests, but no column says which.",
                "Call those two columns 'test' and 'value', or give each test a column of its own.",
            )


def _times(table: Table, problems: Problems) -> Iterator[Result]:
    dates = dates_of(table, problems) if "date" in table.meanings else [None] * len(table)
    for when, text in zip(dates, table.text_of("timepoint"), strict=True):
        yield Result(np.nan, when, timepoint_key(text) if level_key(text) else None)


def _at_limits(table: Table, column: str) -> Table:
    """Read results such as `<0.5` and `>1000` as those limits."""
    cells = [_BEYOND_LIMIT.sub("", cell) if isinstance(cell, str) else cell for cell in table.columns[column]]
    return replace(table, columns=table.columns | {column: cells})


def _is_of_numbers(table: Table, column: str) -> bool:
    """Whether the column holds a numeric test: it has enough plain numbers, or most cells start with one.

    A number with its unit counts, so that it is refused and the test is not passed over. Enough plain
    numbers settle it, so that later results in words cannot take a test from earlier models.
    """
    texts = [text for text in _at_limits(table, column).text(column) if level_key(text)]
    if sum(bool(re.fullmatch(r"[-+−]?\d+([.,]\d+)?", text)) for text in texts) >= LEAST_PATIENTS:
        return True
    return 2 * sum(
        bool(re.match(r"[-+−]?[\d.,]+(e[-+]?\d+)?($|\s|[a-zµμ%])", text, re.I)) for text in texts
    ) > len(texts)


def _by_patient(
    table: Table, name: str, column: str, times: Sequence[Result], settings: Settings, notes: Problems
) -> dict[str, list[Result]]:
    """Read one test's results, by patient. `times` has each row's date and time point."""
    bounded = _at_limits(table, column)
    remedy = "" if table.is_read_by_id else ", or leave the test out with [columns] ignore or [labs] tests"
    values = as_numbers(bounded, column, parse_column(bounded, column), remedy=remedy)
    known = np.flatnonzero(~np.isnan(values)).tolist()
    texts = table.text_of("date")
    undated = (row for row in known if times[row].timepoint is None and not level_key(texts[row]))
    table.refuse(undated, "date", lambda _: "a value has no date.", "Give its date, or remove it.")
    units = _units(table, name, column, settings)
    if not table.is_read_by_id:
        _check_one_unit(table, name, [units[row] for row in known], notes)
        _check_is_test(table, name, values[known], settings)
        check_missing_codes(table, column, values, settings.columns, is_feature=True)
    if count := sum(
        one != other for one, other in zip(table.text(column), bounded.text(column), strict=True)
    ):
        notes.note(
            "lab-limits", f"Values of {name} that are written with < or > count as that limit ({count})."
        )
    found: dict[str, list[Result]] = {}
    for row in known:
        if times[row].when or times[row].timepoint is not None:
            result = times[row]._replace(
                value=values[row], unit=units[row], place=table.place(row), column=column
            )
            found.setdefault(table.ids[row], []).append(result)
    return found


def _units(table: Table, name: str, column: str, settings: Settings) -> list[str]:
    """Each row's unit of this test: from a column of units, the settings or its name. It may be empty."""
    is_by_row = "test" in table.meanings
    titles = table.text_of("test") if is_by_row else [column] * len(table)
    in_title = {title: split_unit(title)[1] for title in set(titles)}
    names = (f"{one} {word}" for one in (column, name, split_unit(name)[0]) for word in ("unit", "units"))
    cells = table.text(table.find(*names) or table.meanings.get("unit"))
    # The table has the settings' units in lower case, which would make grams of G/L.
    typed = (unit.strip() for key, unit in settings.columns.units.items() if table.find(key) == column)
    usual = next(typed, table.units.get(column, ""))
    return [
        cell if level_key(cell) else usual or in_title[title]
        for cell, title in zip(cells, titles, strict=True)
    ]


def _check_one_unit(table: Table, name: str, stated: Sequence[str], notes: Problems) -> None:
    units = sorted(set(stated) - {""})
    found = {likeness(name, *pair) for pair in combinations(units, 2)}
    if "different" in found:
        message = f"{name} is in more than one unit: {listing(units)}."
        raise table.error("unit", message, "Convert its values to one.")
    if "unknown" in found:
        message = (
            f"the units of {name} could not be compared, and are taken to be the same: {listing(units)}."
        )
        notes.add(Place(table.name).doubt("lab-unit", message, "Check that they are, and spell them alike."))


def _check_is_test(table: Table, name: str, values: Floats, settings: Settings) -> None:
    is_trusted = name_key(name) in map(name_key, settings.columns.trusted)
    if len(values) and not is_trusted and (fault := name_fault(name, values) or _numbering_fault(values)):
        remedy = "Name the real tests in [labs] tests; or list it in [columns] trusted, if it is one."
        raise table.error("leak", f"'{name}' {fault}.", remedy)


def _numbering_fault(values: Floats) -> str | None:
    is_long = values.min() >= LEAST_SAMPLE_NUMBER and not (values % 1).any() and (values % 10).any()
    is_numbering = (
        is_long and len(set(values)) == len(values) >= LEAST_PATIENTS and values.max() < 10 * values.min()
    )
    return "looks like the samples' numbers" if is_numbering else None


def _of_lesion_tables(study: Study, tables: Tables, wanted: Wanted, *, by_whole_name: bool) -> Labs:
    """Read the wanted tests that are columns of the scans or features, by their rows' visits."""

    def column_of(table: Table, name: str) -> str | None:
        if by_whole_name:
            return table.find(name)
        source = _namesake(name, wanted[name], {one: (table, one) for one in table.columns}, study.settings)
        return source[1] if source else None

    def read(table: Table, name: str, column: str) -> dict[str, list[Result]]:
        times = [Result(np.nan, None, timepoint_key(text)) for text in read_timepoints(table)]
        return _by_patient(table, name, column, times, study.settings, study.problems)

    return {
        name: sparing_faulty(
            partial(read, name=name, column=column), table.without(study.excluded), study.problems
        )[1]
        for table in filter(None, (tables.lesions, tables.own_features))
        for name in wanted
        if (column := column_of(table, name))
    }


def _feature_columns(tables: Tables) -> list[str]:
    table = tables.own_features or tables.features
    return list(table.columns) if table else []


def _check_not_in_both(found: Collection[str], others: Sequence[str], table: Table) -> None:
    if twice := [name for name in found if name_key(name) in set(map(name_key, others))]:
        message = f"{listing(twice)} is also a column of the scans or features table."
        raise table.error("lab-twice", message, "Keep it in one table.")


def check_no_blood_tests(study: Study, table: Table, needs: Requirements, *, is_wide: bool = False) -> None:
    """Refuse feature columns named like blood tests, which would credit the images."""
    settled = {
        *stated_meanings(table, study.settings, needs),
        *map(table.find, study.settings.columns.trusted),
    }
    suspects = (one for one in table.columns if one not in settled and is_blood_test(one))
    if names := [one for one in suspects if _is_of_numbers(table, one)]:
        message = f"these would count as image features, but are named like blood tests: {listing(names)}."
        remedy = (
            "List them in [clinical] factors, or leave them out with --ignore."
            if is_wide
            else "List them in [labs] tests, or move them to labs.csv or the clinical factors."
        )
        remedy += " If they are measured from the images, list them in [columns] trusted."
        study.problems.add(Place(table.name).problem("lab-as-feature", message, remedy))
