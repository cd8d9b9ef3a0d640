"""An export's scans as a tree of folders, which is read one level at a time."""

from collections import defaultdict
from dataclasses import dataclass, replace

from deltarad.commands.init.finding import FoundScan
from deltarad.commands.init.layout.levels import Level
from deltarad.commands.init.layout.stems import person_stems


@dataclass(frozen=True)
class Placed:
    """A scan whose path has been read down to `depth`."""

    scan: FoundScan
    levels: tuple[Level, ...]
    depth: int = 0
    visit_folder: str = ""
    """The folder of a visit that was passed on the way to the last name read."""

    @property
    def below(self) -> tuple[Level, ...]:
        return self.levels[self.depth :]

    @property
    def visit(self) -> str:
        return "/".join(level.visit for level in self.levels[self.scan.shared_folders :] if level.visit)

    @property
    def folder(self) -> str:
        """The path as far as it has been read."""
        return "/".join(self.scan.path.split("/")[: self.depth]) or "."


Children = dict[str, list[Placed]]


def children_of(scans: list[Placed]) -> Children:
    """Group the scans by the next name in their paths, which is empty for those with none."""
    nexts = [next((at for at, level in enumerate(one.below) if level.name), None) for one in scans]
    stems = person_stems({one.below[at] for one, at in zip(scans, nexts, strict=True) if at is not None})
    children = defaultdict(list)
    for one, at in zip(scans, nexts, strict=True):
        if at is None:
            children[""].append(one)
        else:
            passed = "/".join(level.typed for level in one.below[:at] if level.visit)
            children[stems[one.below[at]]].append(replace(one, depth=one.depth + at + 1, visit_folder=passed))
    return dict(children)
