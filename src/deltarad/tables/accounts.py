"""How a table was understood: what each column was taken for, and what was left unused."""

from collections.abc import Iterator, Mapping, Sequence

from deltarad.errors import counted, listing
from deltarad.record import Record
from deltarad.tables.numbers import count_missing
from deltarad.tables.table import Table, level_key

UNUSED, FEATURE = "not used", "feature"
MOST_FEATURES_LISTED = 12


class ColumnAccount(Record):
    name: str
    meaning: str
    unit: str
    missing: int
    """Its cells that should have a value, and have none."""


class TableAccount(Record):
    table: str
    """Its part in the study, such as `patients`. A file's own name is never stored."""
    rows: int
    columns: list[ColumnAccount]
    unused: list[str]
    """Sentences on the sheets and rows that were passed over."""

    @property
    def title(self) -> str:
        return self.table.upper() if len(self.table) == 2 else self.table.capitalize()

    def in_brief(self) -> Sequence[ColumnAccount]:
        """The columns to list. If there are many features, one entry stands for them all."""
        features = [column for column in self.columns if column.meaning == FEATURE]
        if len(features) <= MOST_FEATURES_LISTED:
            return self.columns
        name, missing = (
            f"{features[0].name} and {len(features) - 1} more",
            sum(one.missing for one in features),
        )
        together = ColumnAccount(name=name, meaning=FEATURE, unit="", missing=missing)
        return [*(column for column in self.columns if column.meaning != FEATURE), together]

    def not_used(self) -> list[str]:
        """Sentences that name the columns, rows and sheets that were not used."""
        columns = [column.name for column in self.columns if column.meaning == UNUSED]
        sentences = [f"These columns are not used: {listing(columns, most=30)}."] * bool(columns)
        return [f"{self.title}. {sentence}" for sentence in (*sentences, *self.unused)]

    def lines(self) -> Iterator[str]:
        yield f"{self.title}: {counted(self.rows, 'row')}"
        columns = self.in_brief()
        width = min(max(len(column.name) for column in columns), 30)
        for one in columns:
            facts = [one.meaning, one.unit, f"{one.missing} missing" * bool(one.missing)]
            yield f"  {one.name:{width}}  {', '.join(filter(None, facts))}"


def account_for(
    part: str,
    table: Table,
    meanings: Mapping[str, str],
    units: Mapping[str, str],
    needed_rows: Mapping[str, Sequence[int]],
) -> TableAccount:
    """Record each column's meaning, unit and number of missing values.

    `needed_rows` has, for each column that may rightly be empty in some rows, those in which it may not.
    """

    def missing(name: str) -> int:
        if meanings.get(name) == FEATURE:
            return count_missing(table.columns[name])
        texts = table.graded_text(name)
        return sum(not level_key(texts[row]) for row in needed_rows.get(name, range(len(table))))

    columns = [
        ColumnAccount(
            name=name, meaning=meanings.get(name, UNUSED), unit=units.get(name, ""), missing=missing(name)
        )
        for name in table.columns
    ]
    return TableAccount(table=part, rows=len(table), columns=columns, unused=list(table.unused))
