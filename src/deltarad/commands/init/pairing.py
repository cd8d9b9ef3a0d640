"""Which scan each mask belongs to, and which of its segments are lesions."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from deltarad.commands.init.finding import Contents, FoundMask, FoundScan
from deltarad.commands.init.patients import Patient
from deltarad.commands.init.preference import ranked
from deltarad.commands.init.visits import visit_place
from deltarad.errors import listing
from deltarad.imaging.dicom.technique import Technique
from deltarad.study.lesions.path_names import read_path, split_words


@dataclass(frozen=True)
class MaskRow:
    mask: FoundMask
    label: str = ""
    lesion: str = ""


def pair_masks(contents: Contents) -> dict[FoundScan, list[MaskRow]]:
    """The scans that have masks. What fits nowhere is added to `contents.unplaced`."""
    scans, paired = _Scans(contents.scans), dict[FoundScan, list[FoundMask]]()
    for mask in contents.masks:
        candidates = scans.candidates(mask)
        if len(candidates) == 1:
            paired.setdefault(candidates[0], []).append(mask)
        else:
            fits = listing(scan.alone for scan in candidates)
            fault = f"could belong to any of {fits}" if candidates else "has no scan"
            contents.unplaced.append(f"{mask.path}: this mask {fault}.")
    return {scan: _rows(scan, masks, contents.unplaced) for scan, masks in paired.items()}


def without_repeats(
    patients: Sequence[Patient], masked: dict[FoundScan, list[MaskRow]], unplaced: list[str]
) -> dict[FoundScan, list[MaskRow]]:
    """Keep one of the image files of a visit and region on which lesions of the same names are outlined."""
    kept = dict(masked)
    for scans in _outlined_alike(patients, masked):
        techniques = [scan.techniques[0] for scan in scans]
        # The chest's lesion 1 is not the abdomen's.
        if len({one.regions for one in techniques}) > 1:
            continue
        best, *spare = (scans[at] for at, _ in ranked(techniques, Technique()))
        unplaced += [
            f"{row.mask.path}: its visit is also outlined on {best.path}, which is used. If it outlines "
            "other lesions, give it a row in scans.csv."
            for scan in spare
            for row in kept.pop(scan)
        ]
    return kept


def _outlined_alike(
    patients: Sequence[Patient], masked: dict[FoundScan, list[MaskRow]]
) -> list[list[FoundScan]]:
    """The groups of image files that share a patient, a visit and their lesions' names."""
    alike = defaultdict(list)
    for patient in patients:
        for scan in (scan for scan in patient.scans if scan in masked and not scan.header):
            lesions = frozenset((row.lesion, row.label, row.mask.segments) for row in masked[scan])
            alike[patient, visit_place(scan.path), lesions].append(scan)
    return [scans for scans in alike.values() if len(scans) > 1]


class _Scans:
    """The scans, indexed by what a mask may share with them: a folder, a word, a series or a study."""

    def __init__(self, scans: Sequence[FoundScan]) -> None:
        self._by: dict[tuple[str, object], list[FoundScan]] = {}
        counts = Counter(word for scan in scans for word in set(scan.names.words))
        for scan in scans:
            path = PurePosixPath(scan.path)
            keys: list[tuple[str, object]] = [("folder", place) for place in (path, *path.parents)]
            # Under its rarest word, so that a mask is not compared with every scan.
            keys.append(("word", min(scan.names.words, key=counts.__getitem__, default="")))
            if scan.header:
                keys += [("series", scan.header.series), ("study", scan.header.study)]
            for key in keys:
                self._by.setdefault(key, []).append(scan)

    def candidates(self, mask: FoundMask) -> list[FoundScan]:
        """The scans that fit the mask best: by its DICOM references, or else by its path."""
        if referred := [
            scan for uid in sorted(set(mask.drawn_on)) for scan in self._by.get(("series", uid), [])
        ]:
            return referred
        if mask.study and len(same_study := self._by.get(("study", mask.study), [])) == 1:
            return same_study
        return self._by_path(mask)

    def _near(self, mask: FoundMask) -> list[FoundScan]:
        folder = PurePosixPath(mask.path).parent
        # A folder that is called only `masks`, or the like, is part of the one above.
        while ("folder", folder) not in self._by and folder.name and not _says_anything(folder.name):
            folder = folder.parent
        return self._by.get(("folder", folder), [])

    def _named_by(self, mask: FoundMask) -> list[FoundScan]:
        """The scans of the mask's visit, all of whose words are in the mask's path."""
        words = set(mask.names.words)
        named = (scan for word in sorted({*words, ""}) for scan in self._by.get(("word", word), []))
        return [
            scan for scan in named if set(scan.names.words) <= words and scan.names.visit == mask.names.visit
        ]

    def _by_path(self, mask: FoundMask) -> list[FoundScan]:
        nearby, words = self._near(mask), mask.names.words
        found = self._named_by(mask) or [scan for scan in nearby if _agree(scan, mask)]

        def fit(scan: FoundScan) -> tuple[int, bool, bool, bool]:
            remaining = iter(words)
            is_in_order = all(word in remaining for word in scan.names.words)
            return (
                len(set(scan.names.words) & set(words)),
                is_in_order,
                scan in nearby,
                bool(scan.header) == bool(mask.modality),
            )

        best = max(map(fit, found), default=None)
        return [scan for scan in found if fit(scan) == best]


def _says_anything(name: str) -> bool:
    names = read_path(name)
    return bool(names.parts or names.visit) and name.casefold() not in ("markups", "marks")


def _agree(scan: FoundScan, mask: FoundMask) -> bool:
    return scan.names.visit == mask.names.visit or "" in (scan.names.visit, mask.names.visit)


def _without_spares(masks: list[FoundMask], unplaced: list[str]) -> list[FoundMask]:
    """Set aside the masks that hold only organs, and an RTSTRUCT whose scan has a SEG too."""
    organs = [mask for mask in masks if mask.segments and mask.strays == mask.segments]
    unplaced += map(_strays_note, organs)
    masks = [mask for mask in masks if mask not in organs]
    return _without_twin_rtstructs(masks, unplaced)


def _without_twin_rtstructs(masks: list[FoundMask], unplaced: list[str]) -> list[FoundMask]:
    if not any(mask.modality == "SEG" for mask in masks):
        return masks
    spare = [mask for mask in masks if mask.modality == "RTSTRUCT"]
    unplaced += [f"{mask.path}: its scan also has a SEG, which is used." for mask in spare]
    return [mask for mask in masks if mask not in spare]


def _strays_note(mask: FoundMask) -> str:
    return f"{mask.path}: not taken for lesions: {listing(mask.strays)}."


def _rows(scan: FoundScan, masks: list[FoundMask], unplaced: list[str]) -> list[MaskRow]:
    """The scan's rows of `scans.csv`: one for each mask, or for each lesion of a mask that has organs too."""
    masks = _without_spares(masks, unplaced)
    markups = [mask for mask in masks if mask.is_markups]
    masks = [mask for mask in masks if not mask.is_markups]
    if not masks:
        # A file may hold several marks, and its name a person's, so it names no lesion.
        return list(map(MaskRow, markups))
    unplaced += [
        f"{mask.path}: its scan also has a mask, which is used. If it marks another lesion, give it a row "
        "in scans.csv."
        for mask in markups
    ]
    rows = []
    for mask in masks:
        if not mask.strays:
            rows.append(MaskRow(mask, lesion=_lesion_name(scan, mask, masks)))
            continue
        rows += [MaskRow(mask, label=name) for name in mask.segments if name not in mask.strays]
        unplaced.append(_strays_note(mask))
    return rows


def _lesion_name(scan: FoundScan, mask: FoundMask, masks: list[FoundMask]) -> str:
    """A file of one nameless lesion is called by what its path has beyond its scan's."""
    is_repeated = sum(other.segments == mask.segments for other in masks) > 1
    if len(mask.segments) > 1 or not (is_repeated or mask.segments in ((), ("1",))):
        return ""
    own = [word for part in mask.names.parts for word in split_words(part)]
    return " ".join(dict.fromkeys(word for word in own if word.casefold() not in scan.names.words))
