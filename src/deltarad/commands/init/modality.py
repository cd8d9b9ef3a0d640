"""The modality of a drafted study, from its DICOM headers or from files that are named as ADC maps."""

import re
from collections import Counter
from collections.abc import Collection

from deltarad.commands.init.finding import Contents, FoundMask, FoundScan, Header
from deltarad.settings.modality import CT, MODALITIES, MR, Modality

_PLACEHOLDER = '# modality = "ct"  # or "pet", or "mr"'
# ADC also stands for adenocarcinoma, as in the id `ADC_01`, so it must end the name.
_NAMES_ADC = re.compile(r"(?<![a-z])adc(?:[ _-]?map)?(?:\.[a-z]+)+$", re.IGNORECASE)


def keep_one_modality(contents: Contents) -> None:
    """Set aside the series of all modalities but the one that most masks refer to. CT wins a tie.

    With no masks, it is the one in most examinations. A PET/CT comes with both, and a study measures one.
    """
    series = {scan: scan.header for scan in contents.scans if scan.header}
    if len({header.modality.name for header in series.values()}) < 2:
        return
    chosen = _usual_modality(series.values(), contents.masks)
    others = {scan: header.modality for scan, header in series.items() if header.modality is not chosen}
    contents.scans = [scan for scan in contents.scans if scan not in others]
    contents.unplaced += [
        f"{scan.alone}: its modality is {other.dicom}, and the study's is {chosen.title}. "
        f"For a study of {other.title}, draft from a folder without the {chosen.title} series."
        for scan, other in others.items()
    ]


def _usual_modality(series: Collection[Header], masks: Collection[FoundMask]) -> Modality:
    drawn_on = {uid for mask in masks for uid in mask.drawn_on}
    if masks:
        counts = Counter(header.modality.name for header in series if header.series in drawn_on)
    else:
        counts = Counter(name for name, _ in {(header.modality.name, header.study) for header in series})
    present = {header.modality.name for header in series}
    return max((one for one in MODALITIES.values() if one.name in present), key=lambda one: counts[one.name])


def with_modality(
    settings: str, scans: Collection[FoundScan], notes: list[str], *, kept_file: str | None
) -> str:
    """The text of `study.toml`. Where the study has its `kept_file`, a note says what to put in it."""
    maps = [_is_map(scan) for scan in scans]
    modality = next((scan.header.modality for scan in scans if scan.header), MR if all(maps) else CT)
    if modality is CT:
        return settings
    lines = [modality.setting]
    if all(maps):
        # Stated, so that a model treats a map alike when it comes without its header.
        lines.append('intensities = "native"')
    elif any(maps):
        notes.append(
            f"{sum(maps)} of the {len(maps)} scans are quantitative maps, such as ADC, and the rest are not. "
            "A study compares like with like: keep the rows of one kind in scans.csv."
        )
    action = f"See that {kept_file} has" if kept_file else "The study has"
    notes.append(f"The scans are {modality.title}. {action} {' and '.join(lines)} under [extraction].")
    return settings.replace(_PLACEHOLDER, "\n".join(lines))


def _is_map(scan: FoundScan) -> bool:
    """Whether its header says that it is a quantitative map, or with no header, its file's name."""
    return scan.header.is_quantitative if scan.header else bool(_NAMES_ADC.search(scan.path))
