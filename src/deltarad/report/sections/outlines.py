"""How the outlines were made, in words."""

from deltarad.cohort.outlines import OutlineCounts
from deltarad.report.words import joined

_STARTED_FROM = {
    "line": "from a reader’s line across the lesion",
    "click": "from a reader’s click in it",
    "registration": "at the place to which deformable registration carried its earlier outline",
}


def outline_counts(counts: OutlineCounts) -> str:
    return (
        f"Outlines: {counts.drawn} drawn, {counts.accepted} proposed and accepted unchanged, and "
        f"{counts.edited} proposed and edited."
    )


def outline_methods(counts: OutlineCounts) -> str:
    total = counts.drawn + counts.proposed
    sentences = [f"The study team supplied or drew {counts.drawn} of the {total} outlines."] * bool(
        counts.drawn
    )
    if counts.proposed:
        ways = [
            f"{count} {_STARTED_FROM[way]}" for way, count in counts.by_method.items() if way in _STARTED_FROM
        ]
        sentences += [
            f"deltarad’s 3D convolutional network proposed {counts.proposed} of the {total} outlines"
            f"{f': {joined(ways)}' * bool(ways)}.",
            f"A person decided on each, accepting {counts.accepted} unchanged and editing {counts.edited}.",
        ]
    elif counts.drawn:
        sentences = [f"The study team supplied or drew all {total} outlines."]
    if counts.paired:
        sentences.append(
            f"For {counts.paired} of the team’s outlines, the pairing across visits was proposed by "
            "deformable registration and accepted by a person."
        )
    return " ".join(sentences)
