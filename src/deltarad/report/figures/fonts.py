"""The typeface of the figures, and other installed fonts for the characters that it lacks."""

import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

from fontTools.ttLib import TTCollection, TTFont, newTable
from matplotlib import font_manager, ft2font, get_data_path

from deltarad.errors import InputError, listing, suggestion

JOURNAL_FONTS = ("Arial", "Liberation Sans", "DejaVu Sans")
# Free fonts with the same measurements, which Linux has in place of these.
_STAND_INS = {
    "arial": ("Liberation Sans",),
    "helvetica": ("Arial", "Liberation Sans"),
    "times": ("Times New Roman", "Liberation Serif"),
    "times new roman": ("Liberation Serif",),
}
USUAL_CHARACTERS = "".join(map(chr, range(32, 256))) + "−–…“”’λΔ≥"
LIGATURES = "ﬀﬁﬂﬃﬄ"
_COPY = "deltarad-copy-"
# These claim every character, and draw a box or nothing.
_PLACEHOLDER_FONTS = re.compile(r"last ?resort|blank|notdef", re.IGNORECASE)
_OUTLINE_TABLES = {
    *("glyf", "loca", "CFF ", "CFF2", "fvar", "head", "hhea", "hmtx", "maxp"),
    *("cmap", "name", "post", "OS/2"),
}
# The rules that join the letters of Arabic or Devanagari.
_SHAPING_TABLES = {"GDEF", "GPOS", "GSUB"}


class _InstalledFont(NamedTuple):
    """An installed font and the wanted characters that it has. Plain sans-serif fonts sort first."""

    is_styled: bool
    is_serif: bool
    path: str
    faces: int
    found: set[str]


def installed_families(font: str | None) -> list[str]:
    """Return the chosen font family and then the usual ones. Raise `InputError` if it is missing."""
    installed = _installed()
    usual = [name for name in JOURNAL_FONTS if name.casefold() in installed]
    if font is None:
        return usual
    wanted = font.strip().casefold()
    if wanted not in installed and not _has_only_own_fonts():
        _find_new_fonts()
        installed = _installed()
    for name in (wanted, *map(str.casefold, _STAND_INS.get(wanted, ()))):
        if name in installed:
            return list(dict.fromkeys([installed[name], *usual]))
    raise InputError(
        f"[figures] font = '{font}' is not installed.{suggestion(font, installed.values())} Install it, or "
        f"name one that is, such as {listing(usual)}."
    )


def font_files(font: str | None) -> list[tuple[str, int, int]]:
    """Return the name, size and time of each file of the families in use, which show if one was updated."""
    families = installed_families(font)
    paths = sorted({one.fname for one in font_manager.fontManager.ttflist if one.name in families})
    states = {path: Path(path).stat() for path in paths if Path(path).exists()}
    return [(path, state.st_size, state.st_mtime_ns) for path, state in states.items()]


def _installed() -> dict[str, str]:
    """Return each installed family's name, by that name in lower case."""
    own = Path(get_data_path())
    return {
        font.name.casefold(): font.name
        for font in font_manager.fontManager.ttflist
        if not font.name.startswith(_COPY)
        and (not _has_only_own_fonts() or Path(font.fname).is_relative_to(own))
    }


def _find_new_fonts() -> None:
    """Add to matplotlib's list the fonts that were installed after it made its cache."""
    for path in set(font_manager.findSystemFonts()) - {
        font.fname for font in font_manager.fontManager.ttflist
    }:
        with suppress(OSError, RuntimeError):
            font_manager.fontManager.addfont(path)


def missing_characters(text: str, families: Sequence[str]) -> frozenset[str]:
    """Return the characters of `text` that none of the font families has."""
    missing = {
        one for one in set(text) - set(USUAL_CHARACTERS) if unicodedata.category(one) not in ("Cc", "Cf")
    }
    for family in families if missing else ():
        font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties(family=[family])))
        missing = {one for one in missing if not font.get_char_index(ord(one))}
    return frozenset(missing)


@cache
def fallback_families(characters: frozenset[str], scratch: Path) -> list[str]:
    """Return font families for as many of the characters as any installed font has.

    Each is a copy in `scratch` with only those characters, since a CJK font is too large to parse for
    every PDF.
    """
    if _has_only_own_fonts():
        return []
    faces, missing, families = dict(_faces_with(characters, scratch)), set(characters), []
    while faces := {face: found & missing for face, found in faces.items() if found & missing}:
        face = max(faces, key=lambda face: len(faces[face]))
        found = faces.pop(face)
        # fontTools raises errors of many types on a damaged font, and the next font may do as well.
        with suppress(Exception):
            families.append(_copy_face(*face, "".join(found), scratch))
            missing -= found
    return families


def undrawn_warning(characters: set[str]) -> str:
    """Return a message that names the characters that no font has, and what to install."""
    ordered = sorted(characters)
    scripts = dict.fromkeys(unicodedata.name(one, "unnamed").split()[0] for one in ordered)
    names = ", ".join(script if script == "CJK" else script.capitalize() for script in scripts)
    return (
        f"No installed font has these characters ({names}), so the figures show boxes for them: "
        f"{' '.join(ordered)}. Install a font that has them, and run the command again. The free Noto fonts "
        "cover nearly every script: Noto Sans CJK has Chinese, Japanese and Korean (on Debian or Ubuntu, "
        "install fonts-noto-cjk, or fonts-noto-core for other scripts)."
    )


def _faces_with(characters: frozenset[str], scratch: Path) -> Iterator[tuple[tuple[str, int], set[str]]]:
    """Yield each font's file, its place in that file, and which of the characters it has; plainest first."""
    fonts = sorted(_scalable_fonts(characters, scratch))
    yield from (((font.path, 0), font.found) for font in fonts)
    # The further fonts of a collection are slow to read, and seldom have more than its first.
    if characters.difference(*(font.found for font in fonts)):
        for path in (font.path for font in fonts if font.faces > 1):
            yield from _further_faces_with(characters, path)


def _scalable_fonts(characters: frozenset[str], scratch: Path) -> Iterator[_InstalledFont]:
    # matplotlib's own list lacks whatever was installed after it made its cache.
    paths = {*font_manager.findSystemFonts(), *(font.fname for font in font_manager.fontManager.ttflist)}
    for path in (path for path in paths if not Path(path).is_relative_to(scratch)):
        with suppress(OSError, RuntimeError):
            font = ft2font.FT2Font(path)
            if font.scalable and not _PLACEHOLDER_FONTS.search(font.family_name):
                yield _InstalledFont(
                    is_styled=font.style_name not in ("Regular", "Book", "Normal"),
                    is_serif=not re.search("sans|hei|gothic", font.family_name, re.IGNORECASE),
                    path=path,
                    faces=font.num_faces,
                    found={one for one in characters if font.get_char_index(ord(one))},
                )


def _further_faces_with(characters: frozenset[str], path: str) -> Iterator[tuple[tuple[str, int], set[str]]]:
    with suppress(Exception), TTCollection(path, shareTables=True, lazy=True) as collection:
        for index, face in enumerate(collection.fonts[1:], 1):
            codes = face.getBestCmap() or {}
            yield (path, index), {one for one in characters if ord(one) in codes}


def trimmed_font(path: str, index: int, text: str, *, for_shaping: bool) -> TTFont:
    """Open a font, cut down to the characters of `text` and with TrueType outlines.

    `for_shaping` keeps its rules for joining and placing letters, which a PDF does not need.
    """
    from fontTools import subset  # slow to import, and needed only by the process that draws

    options = subset.Options(font_number=index, hinting=False, notdef_outline=True)
    font = subset.load_font(path, options, dontLoadGlyphNames=True)
    needed = _OUTLINE_TABLES | _SHAPING_TABLES if for_shaping else _OUTLINE_TABLES
    # fontTools would parse some of these before it dropped them, and warn of any that it does not know.
    for tag in set(font.keys()) - {"GlyphOrder"} - needed:
        del font[tag]
    subsetter = subset.Subsetter(options)
    subsetter.populate(text=text)
    subsetter.subset(font)
    if "glyf" not in font:
        _convert_to_truetype(font)
    return font


def _copy_face(path: str, index: int, text: str, scratch: Path) -> str:
    """Register a copy of a font that has only the characters of `text`, and return its family's name."""
    folder = Path(mkdtemp(prefix=_COPY, dir=scratch))
    with trimmed_font(path, index, text, for_shaping=True) as font:
        font.save(folder / "font.ttf")
    ft2font.FT2Font(str(folder / "font.ttf"))  # raises now if matplotlib could not read it later
    for weight in (400, 700):
        _register(str(folder / "font.ttf"), folder.name, weight)
    return folder.name


def _convert_to_truetype(font: TTFont) -> None:
    """Replace PostScript outlines, which matplotlib would embed in a PDF as if they were TrueType."""
    from fontTools.fontBuilder import FontBuilder
    from fontTools.pens.cu2quPen import Cu2QuPen
    from fontTools.pens.ttGlyphPen import TTGlyphPen

    outlines, table = font.getGlyphSet(), newTable("glyf")
    table.glyphOrder, table.glyphs = font.getGlyphOrder(), {}
    for name in table.glyphOrder:
        pen = TTGlyphPen(outlines)
        outlines[name].draw(Cu2QuPen(pen, max_err=1, reverse_direction=True))
        table.glyphs[name] = glyph = pen.glyph()
        glyph.recalcBounds(table)
        font["hmtx"][name] = (font["hmtx"][name][0], glyph.xMin)
    for tag in {"CFF ", "CFF2", "fvar"}.intersection(font.keys()):
        del font[tag]
    builder = FontBuilder(font=font)
    builder.isTTF, font.sfntVersion = True, "\0\1\0\0"
    builder.setupGlyf(table.glyphs)
    builder.setupMaxp()
    builder.setupPost(keepGlyphNames=False)


def _has_only_own_fonts() -> bool:
    """Return whether matplotlib was told to use only the fonts that it ships with."""
    return bool(os.getenv("MPL_IGNORE_SYSTEM_FONTS"))


def _register(path: str, family: str, weight: int) -> None:
    entry = font_manager.FontEntry(fname=path, name=family, weight=weight, size="scalable")
    font_manager.fontManager.ttflist.append(entry)
