"""A short way to write a patient's visits, six weeks apart."""

from decimal import Decimal

from deltarad.criteria.irecist import assess
from deltarad.criteria.readings import Assessment, Reading, Role, Seen


def reading(name, value, role, organ=""):
    if isinstance(value, str):
        return Reading(name, role, None, Seen(value), organ)
    return Reading(name, role, None if value is None else Decimal(str(value)), Seen.PRESENT, organ)


def visits(*sizes, non_target=None, new=(), organ="", days=None):
    """`sizes` has a size or a tuple of them for each visit. Each list in `new` is one lesion's visits."""
    built = []
    for number, at_visit in enumerate(sizes):
        targets = at_visit if isinstance(at_visit, tuple) else (at_visit,)
        readings = [reading(f"T{n}", size, Role.TARGET, organ) for n, size in enumerate(targets)]
        readings += [reading("NT", non_target[number], Role.NON_TARGET)] if non_target else []
        readings += [
            reading(f"N{n}", lesion[number], Role.NEW)
            for n, lesion in enumerate(new)
            if lesion[number] is not None
        ]
        built.append(Assessment(days[number] if days else 42 * number, tuple(readings)))
    return built


def responses(*sizes, **options):
    baseline, *followups = visits(*sizes, **options)
    return assess(baseline, followups)
