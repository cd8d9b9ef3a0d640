"""The objects of a PDF file of one page: streams, images and embedded fonts."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256
from io import BytesIO
from itertools import accumulate

import numpy as np
from isal import isal_zlib

from deltarad.report.figures.fonts import LIGATURES, USUAL_CHARACTERS, trimmed_font
from deltarad.report.figures.rendering.text import GLYPH_UNITS

_MOST_IN_A_BLOCK = 100  # of a CMap's entries
_SYMBOLIC = 4
_USUAL = frozenset(USUAL_CHARACTERS + LIGATURES)
_TO_UNICODE = """/CIDInit /ProcSet findresource begin 12 dict begin begincmap
/CIDSystemInfo << /Registry (Adobe) /Ordering (UCS) /Supplement 0 >> def
/CMapName /Adobe-Identity-UCS def /CMapType 2 def
1 begincodespacerange <0000> <ffff> endcodespacerange
{}
endcmap CMapName currentdict /CMap defineresource pop end end"""


@dataclass(frozen=True)
class EmbeddedFont:
    name: str
    program: bytes
    descriptor: str
    glyph_ids: Mapping[str, int]
    widths: Mapping[str, int]
    """In thousandths of the type size."""


@lru_cache(64)
def _embedded_font(file: str, unusual: frozenset[str]) -> EmbeddedFont:
    """Return a font cut down to the usual characters and these. Most figures can so share one."""
    characters, program = "".join(sorted(_USUAL | unusual)), BytesIO()
    # A file's name says which font of a collection it is, from matplotlib 3.11.
    with trimmed_font(file, getattr(file, "face_index", 0), characters, for_shaping=False) as font:
        font.save(program)
        head, line, scale = font["head"], font["hhea"], GLYPH_UNITS / font["head"].unitsPerEm
        names = {chr(code): name for code, name in font.getBestCmap().items()}
        box = " ".join(f"{side * scale:.0f}" for side in (head.xMin, head.yMin, head.xMax, head.yMax))
        # A subset's name starts with six capitals of its own.
        tag = "".join(chr(ord("A") + byte % 26) for byte in sha256(characters.encode()).digest()[:6])
        return EmbeddedFont(
            f"{tag}+{re.sub(r'[^A-Za-z0-9_.-]', '', font['name'].getDebugName(6) or 'Font')}",
            program.getvalue(),
            f"/Flags {_SYMBOLIC} /FontBBox [{box}] /ItalicAngle {font['post'].italicAngle:g} /StemV 0 "
            f"/Ascent {line.ascent * scale:.0f} /Descent {line.descent * scale:.0f} /CapHeight 0",
            {character: font.getGlyphID(name) for character, name in names.items()},
            {character: round(font["hmtx"][name][0] * scale) for character, name in names.items()},
        )


class PdfObjects:
    """Each method adds an object, and returns a reference to it."""

    def __init__(self) -> None:
        self._objects: list[bytes] = []

    def stream(self, content: bytes, entries: str = "") -> str:
        packed = isal_zlib.compress(content)
        heading = f"<< /Length {len(packed)} /Filter /FlateDecode {entries} >>\nstream\n"
        return self._add(heading.encode() + packed + b"\nendstream")

    def image(self, pixels: np.ndarray) -> str:
        """Add RGBA pixels, from the top row down."""
        height, width = pixels.shape[:2]
        shared = f"/Type /XObject /Subtype /Image /Width {width} /Height {height} /BitsPerComponent 8"
        opacity = self.stream(pixels[..., 3].tobytes(), f"{shared} /ColorSpace /DeviceGray")
        return self.stream(pixels[..., :3].tobytes(), f"{shared} /ColorSpace /DeviceRGB /SMask {opacity}")

    def font(self, file: str, codes: Mapping[str, int]) -> str:
        """Add a TrueType font whose characters have the codes 1, 2, 3 and so on."""
        font = _embedded_font(file, frozenset(codes) - _USUAL)
        program = self.stream(font.program, f"/Length1 {len(font.program)}")
        descriptor = self._dictionary(
            f"/Type /FontDescriptor /FontName /{font.name} {font.descriptor} /FontFile2 {program}"
        )
        glyph_ids = self.stream(np.array([0, *(font.glyph_ids[one] for one in codes)], ">u2").tobytes())
        glyphs = self._dictionary(
            f"/Type /Font /Subtype /CIDFontType2 /BaseFont /{font.name} /FontDescriptor {descriptor} "
            "/CIDSystemInfo << /Registry (Adobe) /Ordering (Identity) /Supplement 0 >> "
            f"/W [1 [{' '.join(str(font.widths[one]) for one in codes)}]] /CIDToGIDMap {glyph_ids}"
        )
        return self._dictionary(
            f"/Type /Font /Subtype /Type0 /BaseFont /{font.name} /Encoding /Identity-H "
            f"/DescendantFonts [{glyphs}] /ToUnicode {self.stream(_to_unicode(codes))}"
        )

    def document(self, page_entries: str) -> bytes:
        """Add the page, and return the whole file."""
        page = self._dictionary(f"/Type /Page /Parent {len(self._objects) + 2} 0 R {page_entries}")
        pages = self._dictionary(f"/Type /Pages /Kids [{page}] /Count 1")
        catalogue = self._dictionary(f"/Type /Catalog /Pages {pages}")
        parts = [b"%PDF-1.4\n%\xe2\xe3\xcf\xd3\n"]
        parts += [b"%d 0 obj\n%b\nendobj\n" % numbered for numbered in enumerate(self._objects, 1)]
        *starts, end = accumulate(map(len, parts))
        index = f"xref\n0 {len(parts)}\n0000000000 65535 f \n" + "".join(
            f"{at:010} 00000 n \n" for at in starts
        )
        trailer = f"trailer\n<< /Size {len(parts)} /Root {catalogue} >>\nstartxref\n{end}\n%%EOF\n"
        return b"".join([*parts, index.encode(), trailer.encode()])

    def _dictionary(self, entries: str) -> str:
        return self._add(f"<< {entries} >>".encode())

    def _add(self, content: bytes) -> str:
        self._objects.append(content)
        return f"{len(self._objects)} 0 R"


def _to_unicode(codes: Mapping[str, int]) -> bytes:
    """Return the table that lets a reader search and copy the text. A ligature reads as its letters."""
    texts = [unicodedata.normalize("NFKC", one) if one in LIGATURES else one for one in codes]
    entries = [f"<{code:04x}> <{text.encode('utf-16be').hex()}>" for code, text in enumerate(texts, 1)]
    blocks = [entries[at : at + _MOST_IN_A_BLOCK] for at in range(0, len(entries), _MOST_IN_A_BLOCK)]
    lines = [line for block in blocks for line in (f"{len(block)} beginbfchar", *block, "endbfchar")]
    return _TO_UNICODE.format("\n".join(lines)).encode()
