"""The typeface of the figures."""

from functools import cache
from pathlib import Path
from tempfile import mkdtemp

from fontTools import subset
from matplotlib import font_manager

JOURNAL_FONTS = ("Arial", "Liberation Sans", "DejaVu Sans")
CJK_FONTS = ("Noto Sans CJK SC", "Noto Sans CJK JP", "Microsoft YaHei", "PingFang SC", "Arial Unicode MS")
USUAL_CHARACTERS = "".join(map(chr, range(32, 256))) + "−–…“”’λΔ≥"


@cache
def font_families(scratch: Path) -> list[str]:
    """The best installed font, led by a copy in `scratch` that has only the usual characters.

    matplotlib parses the whole font for every PDF, which would take as long as all the drawing.
    """
    installed = set(font_manager.get_font_names())
    families = [font for font in (*JOURNAL_FONTS, *CJK_FONTS) if font in installed]
    folder = Path(mkdtemp(dir=scratch))
    options = subset.Options(layout_features=[], legacy_kern=True, glyph_names=True, name_IDs=["*"])
    options.drop_tables += ["GSUB", "GPOS", "GDEF", "MATH", "FFTM", "meta"]
    for weight in (400, 700):
        whole = font_manager.findfont(font_manager.FontProperties(family=families[0], weight=weight))
        subsetter, trimmed = subset.Subsetter(options), str(folder / f"{weight}.ttf")
        subsetter.populate(text=USUAL_CHARACTERS)
        with subset.load_font(whole, options) as font:
            subsetter.subset(font)
            subset.save_font(font, trimmed, options)
        font_manager.fontManager.ttflist.append(
            font_manager.FontEntry(fname=trimmed, name=folder.name, weight=weight, size="scalable")
        )
    return [folder.name, *families]
