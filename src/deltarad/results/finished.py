"""A finished study in Python: its numbers, tables and figures."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar

import pandas as pd
from matplotlib.figure import Figure as Drawing

from deltarad.errors import listing, suggestion
from deltarad.evaluation.results import Results
from deltarad.modelling.model import Model, load_model
from deltarad.report.answer import answer
from deltarad.report.blocks import Figure, Section, Table, blocks_of, numbered
from deltarad.report.display import results_html
from deltarad.report.export import figure_numbers, table_frame
from deltarad.report.figures.saving import drawn_figure
from deltarad.report.outline import outline
from deltarad.results.folder import REPORT
from deltarad.results.opening import read_predictions, read_results, results_folder
from deltarad.results.restyling import chosen_style, restyled
from deltarad.settings.loading import SettingsSource, load_settings

Value = TypeVar("Value")


class OnDemand(Mapping[str, Value], Generic[Value]):
    """A mapping that makes each value when it is asked for, and anew each time."""

    def __init__(self, names: Mapping[str, str], make: Callable[[str], Value]) -> None:
        self._titles, self._make = names, make

    def __getitem__(self, name: str) -> Value:
        if name not in self:
            raise KeyError(
                f"There is no '{name}'.{suggestion(str(name), self)} Choose from: {listing(self, most=99)}."
            )
        return self._make(name)

    def __contains__(self, name: object) -> bool:
        return name in self._titles

    def __iter__(self) -> Iterator[str]:
        return iter(self._titles)

    def __len__(self) -> int:
        return len(self._titles)

    def __repr__(self) -> str:
        return "\n".join(f"{name}: {title}" for name, title in self._titles.items())


@dataclass(frozen=True, eq=False)
class Finished:
    """What `run`, `fit`, `demo` and `load_results` return. All of it is in the results folder.

    Attributes:
        report: The path of `report.html`.
        results: Everything in `results.json`, as attributes.
        model: The headline model.
        predictions: `predictions.csv`, as a DataFrame.
    """

    report: Path
    results: Results
    model: Model
    predictions: pd.DataFrame

    @property
    def models(self) -> Mapping[str, Model]:
        """Every model by name, read from the folder. Those of earlier follow-ups are among them."""
        files = {path.stem: path for path in sorted(self.report.parent.glob("models/*.json"))}
        return OnDemand(
            {name: path.name for name, path in files.items()}, lambda name: load_model(files[name])
        )

    @property
    def performance(self) -> pd.DataFrame:
        """Each model's `auc`, `low` and `high` to full precision, by `model` and `set`."""
        rows = [
            {"model": name, "set": where, **getattr(model, where).model_dump(include={"auc", "low", "high"})}
            for name, model in self.results.models.items()
            for where in ("train", "test", "cross_validated")
        ]
        return pd.DataFrame(rows).set_index(["model", "set"])

    @property
    def tables(self) -> Mapping[str, pd.DataFrame]:
        """The report's tables by name, with their cells as the page shows them."""
        return OnDemand(self._titles(Table), lambda name: table_frame(self._tables[name]))

    @property
    def figures(self) -> Mapping[str, Drawing]:
        """The report's figures by name, as matplotlib figures."""
        return OnDemand(self._titles(Figure), self.figure)

    @property
    def figure_data(self) -> Mapping[str, pd.DataFrame]:
        """The numbers that each figure draws, by its name."""
        return OnDemand(
            self._titles(Figure), lambda name: figure_numbers(self._figures[name]).infer_objects()
        )

    def figure(self, name: str, **settings: Any) -> Drawing:
        """Draw one of the report's figures, with other settings than the study's if you give any.

        Parameters:
            name: One of `figures`, such as `"summary"`.
            settings: Keys of the `[figures]` table: `width_mm`, `font`, `font_size`, `palette`, `dpi`.

        Returns:
            A new matplotlib figure, to change and save as you like.

        Examples:
            >>> finished.figure("summary", width_mm=85, palette="greyscale").savefig("summary.svg")
        """
        figure = OnDemand(self._titles(Figure), self._figures.__getitem__)[name]
        chosen = load_settings({"figures": self.results.settings.figures.model_dump()}, {"figures": settings})
        return drawn_figure(figure.draw, chosen.figures)

    def __repr__(self) -> str:
        return f"<{answer(self.results).sentence} See {self.report}>"

    def _repr_html_(self) -> str:
        return results_html(self.results, {"tables": self._titles(Table), "figures": self._titles(Figure)})

    @cached_property
    def _sections(self) -> list[Section]:
        return outline(self.results, self.predictions)

    @cached_property
    def _tables(self) -> dict[str, Table]:
        return {table.name: table for table in blocks_of(self._sections, Table)}

    @cached_property
    def _figures(self) -> dict[str, Figure]:
        return {figure.name: figure for figure in blocks_of(self._sections, Figure)}

    def _titles(self, kind: type[Table] | type[Figure]) -> dict[str, str]:
        blocks: Mapping[str, Table | Figure] = self._tables if kind is Table else self._figures
        return {
            name: f"{number}. {blocks[name].title}" for name, number in numbered(self._sections, kind).items()
        }


def open_finished(given: Path, settings: SettingsSource) -> Finished:
    folder = results_folder(given)
    results = restyled(read_results(folder), chosen_style(folder, settings))
    return Finished(folder / REPORT, results, load_model(folder / "model.json"), read_predictions(folder))
