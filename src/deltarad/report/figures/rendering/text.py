"""Lines of text as positioned glyphs. matplotlib shapes each word once, for every figure and type size."""

import unicodedata
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.ft2font import FT2Font, LoadFlags
from matplotlib.path import Path
from matplotlib.textpath import text_to_path

from deltarad.arrays import Floats
from deltarad.report.figures.fonts import LIGATURES

EM: float = text_to_path.FONT_SCALE
"""The type size that all lengths here are for."""
GLYPH_UNITS = 1000
_SUBPIXELS = 64
_NO_INK = np.zeros((1, 2))


@dataclass(frozen=True, eq=False)
class Glyph:
    vertices: Floats
    codes: Any
    character: str = ""
    """Empty for a form that no character has by itself, such as a joined Arabic letter."""
    font_file: str = ""
    width: int = 0
    """In thousandths of the type size, as a PDF states it."""


PlacedGlyph = tuple[Glyph, float, float]


@dataclass(frozen=True)
class _Word:
    glyphs: list[PlacedGlyph]
    outline: Path
    width: float
    advance: float
    """To the start of the next word."""


class Line:
    """A line of text, with its baseline's start at the origin. Its four sides are those of its ink."""

    def __init__(self, words: list[_Word]) -> None:
        starts = np.cumsum([0.0, *(word.advance for word in words[:-1])]).tolist()
        self._words = list(zip(words, starts, strict=True))
        self.width: float = starts[-1] + words[-1].width
        self.outline = _joined([(word.outline, start, 0.0) for word, start in self._words])
        ink = drawn_vertices(self.outline)
        ink = ink if len(ink) else _NO_INK
        self.left, self.bottom = ink.min(axis=0).tolist()
        self.right, self.top = ink.max(axis=0).tolist()

    @cached_property
    def glyphs(self) -> list[PlacedGlyph]:
        return [(glyph, start + x, y) for word, start in self._words for glyph, x, y in word.glyphs]


class Typeface:
    """Font families in order of preference, at one weight and slant."""

    def __init__(self, families: tuple[str, ...], weight: Any, style: Any) -> None:
        self._files = [findfont(FontProperties(family=[one], style=style, weight=weight)) for one in families]
        self._outlines: dict[str, Any] = {}
        # The caches belong to the instance, and go with it.
        self.line = lru_cache(4096)(self._line)
        self._word = lru_cache(4096)(self._shape_word)
        self._named_glyph = lru_cache(4096)(self._find_named_glyph)

    def _line(self, text: str) -> Line:
        # Right-to-left text reorders its words, so it is shaped whole.
        if not text.isascii() and {"R", "AL"} & set(map(unicodedata.bidirectional, text)):
            glyphs, font = self._glyphs(text), self._font()
            font.set_text(text, flags=LoadFlags.NO_HINTING)
            width = font.get_width_height()[0] / _SUBPIXELS
            return Line([_Word(glyphs, _joined(glyphs), width, width)])
        return Line(list(map(self._word, text.split(" "))))

    def _shape_word(self, word: str) -> _Word:
        # The first space starts where the word ends, and the second where the next word would start.
        *glyphs, (_, advance, _) = self._glyphs(f"{word}  ")
        return _Word(glyphs, _joined(glyphs), glyphs[-1][1], advance)

    def _glyphs(self, text: str) -> list[PlacedGlyph]:
        candidates = {*text, *unicodedata.normalize("NFC", text), *(LIGATURES if "f" in text else "")}
        # Of characters that share a glyph, the lowest comes last and stands for it.
        named = dict(filter(None, map(self._named_glyph, sorted(candidates, reverse=True))))
        return [(named.get(name) or Glyph(*self._outlines[name]), x, y) for name, x, y in self._shape(text)]

    def _find_named_glyph(self, character: str) -> tuple[str, Glyph] | None:
        """Return the character's own glyph and matplotlib's name for it, if one of the fonts has it."""
        file = next((one for one in self._files if get_font(one).get_char_index(ord(character))), None)
        if file is None or len(shaped := self._shape(character)) != 1:
            return None
        name = shaped[0][0]
        vertices, codes = self._outlines[name]
        font = get_font(file)
        advance = font.load_char(ord(character), LoadFlags.NO_SCALE).horiAdvance
        return name, Glyph(vertices, codes, character, file, round(GLYPH_UNITS * advance / font.units_per_EM))

    def _shape(self, text: str) -> list[tuple[str, float, float]]:
        glyphs = text_to_path.get_glyphs_with_font(self._font(), text, self._outlines)[0]
        return [(name, x, y) for name, x, y, _ in glyphs]

    def _font(self) -> FT2Font:
        """Return matplotlib's shared font for these families, set to our size."""
        font = get_font(self._files)
        font.set_size(EM, text_to_path.DPI)
        return font


_typeface = lru_cache(32)(Typeface)


def shaped_line(text: str, font: FontProperties) -> Line:
    """Return one line of text in a font, at a type size of `EM`."""
    return _typeface(tuple(font.get_family()), font.get_weight(), font.get_style()).line(text)


def drawn_vertices(path: Path) -> Floats:
    """Return a path's vertices without those of its closing codes, which mean nothing."""
    vertices = np.asarray(path.vertices, dtype=float)
    return vertices if path.codes is None else vertices[path.codes != Path.CLOSEPOLY]


def _joined(parts: list[tuple[Any, float, float]]) -> Path:
    """Return one path from several outlines, each moved by its x and y."""
    vertices = [np.reshape(outline.vertices, (-1, 2)) + np.array((x, y)) for outline, x, y in parts]
    return Path(np.concatenate(vertices), np.concatenate([outline.codes for outline, _, _ in parts]))
