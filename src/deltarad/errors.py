"""The one error that bad input raises, and a way to gather many into it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """Input that the user must mend. Each problem names the place, the fault and the remedy."""

    @property
    def problems(self) -> tuple[str, ...]:
        return self.args

    def __str__(self) -> str:
        if len(self.problems) == 1:
            return self.problems[0]
        return "\n".join([f"{len(self.problems)} problems:", *(f"- {text}" for text in self.problems)])


class TooLarge(InputError):
    """Input past a limit, which is refused before anything else is read."""


class Problems:
    """Gathers problems, so that the user hears of all of them at once."""

    def __init__(self) -> None:
        self.found: list[str] = []

    def add(self, problem: str) -> None:
        self.found.append(problem)

    @contextmanager
    def gathering(self, prefix: str = "") -> Iterator[None]:
        """Keep the problems of an `InputError` raised in the block, and carry on after it."""
        try:
            yield
        except InputError as error:
            self.found.extend(prefix + problem for problem in error.problems)

    def raise_if_any(self) -> None:
        if self.found:
            raise InputError(*dict.fromkeys(self.found))


def suggestion(typed: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name nearest to the typed one, or nothing if none is near."""
    by_lower_case = {name.casefold(): name for name in known}
    nearest = get_close_matches(typed.casefold(), by_lower_case, n=1, cutoff=0.7)
    return f" Did you mean '{by_lower_case[nearest[0]]}'?" if nearest else ""


def listing(names: Iterable[object], *, most: int = 12) -> str:
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest
