"""Counting a study's outlines by how they were made."""

from collections import Counter
from collections.abc import Iterable

from deltarad.cohort.outlines import OutlineCounts
from deltarad.study.lesions.lesion import Lesion


def count_outlines(lesions: Iterable[Lesion]) -> OutlineCounts:
    kinds, methods = Counter[str](), Counter[str]()
    for one in (one for lesion in lesions for one in lesion.observations.values()):
        record, proposal = one.record, one.proposal
        if record is None or one.visit is None:
            continue
        if proposal is None or not proposal.has_mask or proposal.voxels is None:
            kinds["drawn"] += 1
            kinds["paired"] += bool(proposal and proposal.label and proposal.method == "registration")
        else:
            kinds["accepted" if proposal.is_as_proposed(record.voxels, record.centroid_mm) else "edited"] += 1
            methods[proposal.method] += 1
    return OutlineCounts(**kinds, by_method=dict(sorted(methods.items())))
