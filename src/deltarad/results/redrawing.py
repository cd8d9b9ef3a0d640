"""Writing a stored study's report again. Only the report's own files are replaced."""

import shutil
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path

from lxml import etree

from deltarad.errors import InputError
from deltarad.evaluation.results import Results
from deltarad.files import digest
from deltarad.report.answer import answer
from deltarad.report.blocks import CONTENTS, METHODS_IN_WORD, Block, Items, Link, Paragraph, Section
from deltarad.report.formulas import formula_file, formula_frame
from deltarad.report.listings import RESPONSES_PAGE, render_responses
from deltarad.report.outline import outline
from deltarad.results.folder import REPORT, STYLE, result_files, staged_results
from deltarad.results.opening import RESULTS_FILE, read_predictions, read_results
from deltarad.results.report_files import write_report
from deltarad.results.restyling import chosen_style, restyled, save_style
from deltarad.settings.loading import SettingsSource
from deltarad.tables.writing import write_csv

EARLIER_RELEASE = (
    "These results are from an earlier release, and are drawn as they were stored. They lack the test of "
    "added information and some tables and figures. Run the study again to have those."
)
NO_METHODS = (
    "These results are from an earlier release, whose methods differ from today’s. Its report is not in "
    "this folder, so its Methods are left out. results.json has the settings that ran."
)


def is_drawn(name: str) -> bool:
    """Return whether a file of a results folder is part of the report."""
    pages = (REPORT, RESPONSES_PAGE, CONTENTS, METHODS_IN_WORD, STYLE)
    return name in pages or name.startswith(("figures/", "tables/"))


def redraw_folder(source: Path, output: Path, settings: SettingsSource, executor: Executor) -> None:
    is_in_place = output.resolve() == source.resolve()
    with staged_results(output, replacing=is_drawn if is_in_place else None) as staging:
        if not is_in_place:
            _check_holds_no_other_study(output, source)
        stored, predictions = read_results(source), read_predictions(source)
        results = restyled(stored, chosen_style(source, settings))
        save_style(results.settings, stored.settings, staging)
        kept = [name for name in result_files(source) if not is_drawn(name)]
        for name in () if is_in_place else kept:
            shutil.copyfile(source / name, staging / name)
        _write_companions(results, source, staging)
        conclusion, sections = answer(results), outline(results, predictions)
        sections = [_without_dead_links(section, [source, staging]) for section in sections]
        if results.exhibits is None:
            conclusion = replace(conclusion, cautions=[*conclusion.cautions, EARLIER_RELEASE])
            sections = [
                replace(one, blocks=_methods_as_written(source)) if one.word_file == METHODS_IN_WORD else one
                for one in sections
            ]
        write_report(conclusion, sections, results.settings, staging, executor, earlier=source)


def _check_holds_no_other_study(output: Path, source: Path) -> None:
    """Refuse an output folder that holds any results but a copy of these."""
    others = [name for name in result_files(output) if not is_drawn(name)]
    is_same = all(
        digest(output / name) == digest(source / name) for name in others if (source / name).exists()
    )
    if others and not (is_same and RESULTS_FILE in others):
        raise InputError(f"{output} holds other results, which these would replace. Choose another folder.")


def _write_companions(results: Results, source: Path, staging: Path) -> None:
    """Write the page of responses, and the formula files that earlier releases did not write."""
    if results.response:
        page = render_responses(results.response, results.settings)
        (staging / RESPONSES_PAGE).write_text(page, encoding="utf-8")
    for name, model in results.models.items():
        if not (source / formula_file(name)).exists():
            write_csv(formula_frame(model.formula), staging / formula_file(name))


def _without_dead_links(section: Section, folders: Sequence[Path]) -> Section:
    def is_dead(block: Block) -> bool:
        return isinstance(block, Link) and not any((folder / block.file).is_file() for folder in folders)

    return replace(section, blocks=[block for block in section.blocks if not is_dead(block)])


def _methods_as_written(folder: Path) -> list[Block]:
    """Return the Methods from the stored page, since today's text describes today's procedure."""
    page = folder / REPORT
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True)
    root = etree.fromstring(page.read_bytes(), parser) if page.is_file() else None

    def texts(path: str) -> list[str]:
        found = [] if root is None else root.xpath(f"//section[h2='Methods']/{path}")
        return ["".join(element.itertext()) for element in found]

    paragraphs, references = texts("p[not(@class)]") or [NO_METHODS], texts("ul/li")
    return [*map(Paragraph, paragraphs), *([Items(references)] if references else [])]
