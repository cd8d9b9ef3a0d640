"""The one error that bad input raises, and a way to gather many into it."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Input that the user must mend. Each problem names the place, the fault and the remedy."""

    @property
    def problems(self) -> tuple[str, ...]:
        return self.args

    def __str__(self) -> str:
        if len(self.problems) == 1:
            return self.problems[0]
        return "\n".join([f"{len(self.problems)} problems:", *(f"- {text}" for text in self.problems)])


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
