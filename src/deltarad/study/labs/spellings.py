"""What a laboratory unit means, however it is spelt."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple
from unicodedata import normalize

from deltarad.study.labs.names import is_cell_count, is_weighed

Likeness = Literal["same", "different", "unknown"]


class Meaning(NamedTuple):
    """Ten to this power of the quantity. For a concentration, that is in each litre."""

    quantity: str
    power: int = 0


_GRAMS, _GIGA = Meaning("g"), Meaning("cells", 9)
_PREFIXES = {"k": 3, "": 0, "d": -1, "m": -3, "u": -6, "n": -9, "p": -12, "f": -15}
_QUANTITIES = {
    "g": "g|gm|grams?",
    "mol": "mol",
    "eq": "eq|val",
    "kat": "kat",
    "u": "i?u|ui|i?e|units?",
}
_MULTIPLES = {
    0: "",
    3: "k|1000|thou|thous|thousands?|tsd",
    6: "m|mio|mill|millions?",
    9: "giga|gpt|billions?",
    12: "tera|tpt",
}
_OTHERS = {"%": "%|percent", "l/l": "l/l", "mmol/mol": "mmol/mol", "fl": "fl", "pg": "pg", "mm/h": "mm/hr?"}
_REWRITES = {
    r"[\s()\[\]]": "",
    "^t/l$": "tera/l",  # In T/µL it is the German for a thousand.
    "μ|micro|mc(?=[gl])": "u",
    r"mm\^?3|cumm|cmm": "ul",
    "lit(er|re)": "l",
    r"[·⋅.*]([dmun]?l)\^?[-−]1$": r"/\1",
    "(?<=g)%$|/100ml$": "/dl",
}
_PER_VOLUME = re.compile(r"(.*)/([dmunp]?)l")
_BRACKETED_UNIT = re.compile(r"(.*?[^\s_,])[\s_,]*[(\[]([^()]*/\s*[dmµμu]?l\b[^()]*)[)\]]", re.IGNORECASE)


@lru_cache(maxsize=4096)
def likeness(test: str, first: str, second: str) -> Likeness:
    """Compare two units of one test. They are different only if both are understood."""
    ours, theirs = _meanings(first, test), _meanings(second, test)
    if not (ours and theirs):
        return "same" if ours == theirs and _plain(first) == _plain(second) else "unknown"
    if ours & theirs:
        return "same"
    # An equivalent is a mole only for an ion of one charge.
    both = ours | theirs
    is_by_charge = {one.quantity for one in both} == {"eq", "mol"} and len({one.power for one in both}) == 1
    return "unknown" if is_by_charge else "different"


def is_clear(test: str, unit: str) -> bool:
    """Whether the unit is understood, and in only one way."""
    return len(_meanings(unit, test)) == 1


def split_unit(name: str) -> tuple[str, str]:
    """Split a name such as `LDH (U/L)` or `LDH, U/L` into its test and its unit, which may be empty."""
    for gap in re.finditer(r"(?<=[^\s_,])([\s_,]+|(?=[(\[%]))", name):
        test, end = name[: gap.start()], name[gap.end() :]
        is_bracketed = bool(re.fullmatch(r"\([^()]*\)|\[[^\[\]]*\]", end))
        unit = end[1:-1].strip() if is_bracketed else end
        # Outside brackets a unit is one word, or the M of `Ig M g/L` would make milligrams.
        if (is_bracketed or not re.search(r"[\s(]", unit)) and _meanings(unit):
            return test, unit
    return (found[1], found[2].strip()) if (found := _BRACKETED_UNIT.fullmatch(name)) else (name, "")


def _plain(unit: str) -> str:
    text = normalize("NFKC", unit).casefold()
    for pattern, plain in _REWRITES.items():
        text = re.sub(pattern, plain, text)
    return text


def _meanings(unit: str, test: str = "") -> set[Meaning]:
    """All that the unit may mean for this test, which is nothing if it is not understood."""
    text = _plain(unit)
    if text == "g/l":
        return _grams_or_giga(test, is_capital="G" in unit)
    if others := {Meaning(name) for name, pattern in _OTHERS.items() if re.fullmatch(pattern, text)}:
        return others
    # M/L is typed for moles as well as for millions.
    if (found := _PER_VOLUME.fullmatch(text)) and text != "m/l" and (amount := _amount(found[1])):
        return {Meaning(amount.quantity, amount.power - _PREFIXES[found[2]])}
    return set()


def _grams_or_giga(test: str, *, is_capital: bool) -> set[Meaning]:
    """`G/L` is giga per litre for cells, but is also typed for grams. A count in `g/L` is some slip."""
    if is_cell_count(test):
        return {_GIGA} if is_capital else set()
    return {_GRAMS, _GIGA} if is_capital and not is_weighed(test) else {_GRAMS}


def _amount(text: str) -> Meaning | None:
    """Read what stands before the volume, such as `mg`, `10^9` or `thousand cells`."""
    for quantity, pattern in _QUANTITIES.items():
        if found := re.fullmatch(f"([kmunpf]?)(?:{pattern})", text):
            return Meaning(quantity, _PREFIXES[found[1]])
    count = re.sub(r"^[x×*]|cells?$", "", text)
    if found := re.fullmatch(r"10(?:[\^*e]|\*\*)?([1-9]\d?)", count):
        return Meaning("cells", int(found[1]))
    powers = (power for power, pattern in _MULTIPLES.items() if re.fullmatch(pattern, count))
    return next((Meaning("cells", power) for power in powers), None)
