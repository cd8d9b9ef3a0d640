"""The cohorts of a study's variants. Their tables are checked before any scan is read."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from deltarad.errors import WHOLE_STUDY, InputError, Problem
from deltarad.settings.study import Settings
from deltarad.study.folder import StudyFiles
from deltarad.study.study import Requirements, Study

_OF_LOOKS_ALONE: dict[str, Any] = {"report": True, "figures": True, "variants": True}
# What only the models read, so that a variant which changes nothing else shares the study's cohort.
_OF_MODELS_ALONE: dict[str, Any] = _OF_LOOKS_ALONE | {
    "signature": True,
    "combined": True,
    "reliability": True,
    "harmonisation": {"method"},
    "validation": {"repeats", "interval", "permutations"},
}


class Variants:
    def __init__(
        self, files: StudyFiles, needs: Requirements, load: Callable[[StudyFiles, Requirements], Study]
    ) -> None:
        self._given = files.variants if needs.is_training else {}
        self._files, self._needs, self._load = replace(files, variants={}, is_variant=True), needs, load
        self._from_tables: dict[str, Study] = {}

    def problems_in_tables(self) -> list[Problem]:
        """Check the variants' settings and tables, and return the errors that only they have."""
        found, quick = [], replace(self._needs, opens_scans=False)
        for name, settings in self._given.items():
            if isinstance(settings, InputError):
                found += settings.found
            elif settings.variants or self._is_alike(settings, _OF_LOOKS_ALONE):
                fault = "has variants of its own" if settings.variants else "changes nothing in the analysis"
                remedy = "Give it the keys to change, such as signature.learner."
                found.append(WHOLE_STUDY.problem("variant", f"[variants.{name}] {fault}.", remedy))
            elif not self._is_alike(settings, _OF_MODELS_ALONE):
                self._from_tables[name] = self._load(replace(self._files, settings=settings), quick)
        if any(study.problems.errors for study in self._from_tables.values()):
            shared = set(self._load(self._files, quick).problems.errors)
            for name, study in self._from_tables.items():
                found += _named(name, [one for one in study.problems.errors if one not in shared])
        return found

    def load(self, study: Study) -> None:
        """Give a sound study its variants' cohorts. Only features that the cache lacks are extracted."""
        assert study.cohort is not None
        for name, settings in self._given.items():
            assert isinstance(settings, Settings)
            own = self._from_tables.get(name)
            if own is None:
                chosen = {key: getattr(settings, key) for key in _OF_MODELS_ALONE}
                study.variants[name] = study.settings.model_copy(update=chosen), study.cohort
                continue
            if own.cohort is None:
                own = self._load(replace(self._files, settings=settings), self._needs)
            study.problems.add(*_named(name, own.problems.errors))
            if own.cohort:
                study.variants[name] = own.settings, own.cohort

    def _is_alike(self, settings: Settings, but_for: dict[str, Any]) -> bool:
        own, studys = (one.model_dump(exclude=but_for) for one in (settings, self._files.settings))
        return own == studys


def _named(name: str, problems: list[Problem]) -> Iterator[Problem]:
    for one in problems:
        words = f"in the variant {name}: "
        yield replace(
            one, message=words + one.message, public_text=one.public_text and words + one.public_text
        )
