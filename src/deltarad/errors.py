"""What can be wrong with input: problems, a way to gather them, and the one error that raises them."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from difflib import get_close_matches
from enum import StrEnum
from typing import NamedTuple


class Severity(StrEnum):
    ERROR = "error"
    DOUBT = "doubt"
    """Worth a look, but it stops nothing."""
    NOTE = "note"


@dataclass(frozen=True)
class Problem:
    """One fault, doubt or note. With no `patient`, it concerns the whole study."""

    code: str
    message: str
    remedy: str = ""
    patient: str | None = None
    source: str = ""
    row: int | str | None = None
    severity: Severity = Severity.ERROR
    public_text: str | None = None
    """Set where the full text names the user's files."""

    def __str__(self) -> str:
        place = str(Place(self.source, self.row, self.patient))
        return f"{place}{': ' * bool(place)}{self.message} {self.remedy}".rstrip()

    @property
    def public(self) -> str:
        """The text that a result or a page may hold."""
        return self.public_text or str(self)

    def redacted(self, redact: Callable[[str], str]) -> "Problem":
        return replace(self, public_text=redact(self.public))


class Place(NamedTuple):
    """Where in a study's tables something stands."""

    source: str = ""
    row: int | str | None = None
    patient: str | None = None

    def __str__(self) -> str:
        if not self.source:
            return "" if self.patient is None else f"Patient {self.patient}"
        row = "" if self.row is None else f", row {self.row}"
        return self.source + row + ("" if self.patient is None else f" (patient {self.patient})")

    def problem(self, code: str, message: str, remedy: str = "") -> Problem:
        return Problem(code, message, remedy, self.patient, self.source, self.row)

    def doubt(self, code: str, message: str, remedy: str = "") -> Problem:
        return replace(self.problem(code, message, remedy), severity=Severity.DOUBT)

    def error(self, code: str, message: str, remedy: str = "") -> "InputError":
        return InputError(self.problem(code, message, remedy))


WHOLE_STUDY = Place()


class InputError(ValueError):
    """Input that the user must correct. Each problem names the place, the fault and the remedy.

    Attributes:
        problems: Everything that was found, as text.
        found: The same as objects, with `code`, `message`, `remedy`, `patient`, `source` and `row`.
    """

    @property
    def found(self) -> list[Problem]:
        return [one if isinstance(one, Problem) else Problem("input", one) for one in self.args]

    @property
    def problems(self) -> tuple[str, ...]:
        return tuple(map(str, self.args))

    def __str__(self) -> str:
        if len(self.problems) == 1:
            return self.problems[0]
        return "\n".join([f"{len(self.problems)} problems:", *(f"- {text}" for text in self.problems)])


class TooLarge(InputError):
    """Input past a limit, which is refused before anything else is read."""


class Problems:
    """Gathers problems, so that the user hears of all of them at once."""

    def __init__(self) -> None:
        self.found: list[Problem] = []

    def add(self, *problems: Problem | str) -> None:
        self.found += InputError(*problems).found

    def note(self, code: str, message: str) -> None:
        self.found.append(Problem(code, message, severity=Severity.NOTE))

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in dict.fromkeys(self.found) if problem.severity is Severity.ERROR]

    @property
    def remarks(self) -> list[str]:
        """The doubts and notes, as a report may show them."""
        return [one.public for one in dict.fromkeys(self.found) if one.severity is not Severity.ERROR]

    @property
    def faulty_patients(self) -> set[str]:
        return {problem.patient for problem in self.errors if problem.patient is not None}

    def gathering(self, prefix: str = "") -> "_Gathering":
        """Keep the problems of an `InputError` raised in the block, and carry on after it."""
        return _Gathering(self, prefix)

    def raise_if_any(self) -> None:
        if self.found and (errors := self.errors):
            raise InputError(*errors)


class _Gathering:
    """The context of `Problems.gathering`. Every lesion enters several, and a generator is slower."""

    def __init__(self, problems: Problems, prefix: str) -> None:
        self._problems, self._prefix = problems, prefix

    def __enter__(self) -> None:
        """There is nothing to set up."""

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if not isinstance(error, InputError):
            return False
        self._problems.found += [replace(one, message=self._prefix + one.message) for one in error.found]
        return True


def suggestion(typed: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name nearest to the typed one, or nothing if none is near."""
    by_lower_case = {name.casefold(): name for name in known}
    nearest = get_close_matches(typed.casefold(), by_lower_case, n=1, cutoff=0.7)
    return f" Did you mean '{by_lower_case[nearest[0]]}'?" if nearest else ""


def listing(names: Iterable[object], *, most: int = 12) -> str:
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def counted(count: int, one: str, several: str = "") -> str:
    """`1 scan` or `2 scans`. Give `several` where an s does not make the plural."""
    return f"{count} {one if count == 1 else several or one + 's'}"


def lesion_called(name: object) -> str:
    """`lesion 2` for the name `2`. A name such as `lesion 2` stands by itself."""
    return str(name) if re.match(r"lesion(?![a-z])", str(name), re.IGNORECASE) else f"lesion {name}"


def lesion_title(name: object) -> str:
    """The same, for a heading or the start of a sentence."""
    return "L" + lesion_called(name)[1:]


def two_lesions(one: str, other: str) -> str:
    """`lesions 1 and 2`, or `lesion 1 and lesion 2` if either name has the word."""
    called = lesion_called(one), lesion_called(other)
    return " and ".join(called) if one in called or other in called else f"lesions {one} and {other}"
