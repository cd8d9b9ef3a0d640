"""What a visit's mask outlines, and which of that its label leaves in."""

from dataclasses import dataclass

from deltarad.errors import InputError, listing
from deltarad.imaging.limits import MAX_LESIONS_A_MASK
from deltarad.imaging.masks.segments import MaskFile, Segment, is_called_non_target
from deltarad.study.assessments.entries import is_node
from deltarad.web.serve.form import VISIT_TITLES, Role


@dataclass(frozen=True)
class Outlines:
    visit: str
    mask: MaskFile
    label: str

    @property
    def label_title(self) -> str:
        return f"“{VISIT_TITLES[self.visit]} label”"

    @property
    def segments(self) -> list[Segment]:
        return self.mask.pick(self.label) if self.label else self.mask.segments

    @property
    def names(self) -> list[str]:
        return [segment.name for segment in self.segments]

    @property
    def left_out(self) -> list[str]:
        """Those that the label does not pick."""
        picked = [segment.read for segment in self.segments]
        return [segment.name for segment in self.mask.segments if segment.read not in picked]

    def check(self, baseline_label: str = "") -> None:
        """Refuse a label that picks nothing, unless it is the baseline's, whose lesions may have gone."""
        if self.mask.segments and not self.segments and self.label.casefold() != baseline_label.casefold():
            raise InputError(
                f"{self.mask.name} has no label {self.label}, only {listing(self.mask.names, most=40)}. "
                f"Correct or clear {self.label_title}."
            )
        if self.visit == "baseline" and not self.segments:
            raise InputError(f"{self.mask.name} is empty. Outline the lesions, or choose the right mask.")
        if len(self.segments) > MAX_LESIONS_A_MASK:
            raise InputError(
                f"{self.mask.name} has over {MAX_LESIONS_A_MASK} labels. If it is a probability map, "
                f"threshold it; otherwise pick the lesions under {self.label_title}."
            )

    def named(self, name: str) -> str:
        """The name of the one outline that is meant. It may have lost words that identify the patient."""
        found = [one.name for one in self.mask.pick(name) if one.name in self.names]
        if len(found) != 1:
            raise InputError(
                f"{self.mask.name} has no lesion '{name}', only {listing(self.names, most=40) or 'none'}."
            )
        return found[0]

    def likely_role(self, name: str) -> Role:
        if not self.label and name in self.mask.strays():
            return "ignored"
        return "non-target" if is_called_non_target(name) else "target"

    def described(self) -> list[dict[str, object]]:
        """Each outline's name, with the role and the kind that it suggests, for the page's table."""
        return [{"name": name, "role": self.likely_role(name), "node": is_node(name)} for name in self.names]
