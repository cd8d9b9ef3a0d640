"""The names of the GLRLM, GLSZM, GLDZM and NGLDM features, which share their formulas."""

from dataclasses import dataclass

from deltarad.features.names.feature import Kind, Term

FORMULAS = {
    "small": "{small} emphasis",
    "large": "{large} emphasis",
    "low": "low grey level emphasis",
    "high": "high grey level emphasis",
    "small_low": "{small} low grey level emphasis",
    "small_high": "{small} high grey level emphasis",
    "large_low": "{large} low grey level emphasis",
    "large_high": "{large} high grey level emphasis",
    "level_nonuniformity": "grey level non-uniformity",
    "level_nonuniformity_norm": "normalised grey level non-uniformity",
    "size_nonuniformity": "{size} non-uniformity",
    "size_nonuniformity_norm": "normalised {size} non-uniformity",
    "percentage": "{thing} percentage",
    "level_variance": "grey level variance",
    "size_variance": "{size} variance",
    "entropy": "{size} entropy",
    "energy": "{size} energy",
}


@dataclass(frozen=True)
class EmphasisFamily:
    """`stems` are IBSI's, in the order of the shared formulas."""

    stems: str
    thing: str
    size: str
    small: str
    large: str
    often_zero: tuple[str, ...] = ()

    @property
    def formulas(self) -> dict[str, str]:
        """From the stem of an IBSI tag to its shared formula."""
        return dict(zip(self.stems.split(), FORMULAS, strict=False))

    def term(self, formula: str) -> Term:
        return Term(
            FORMULAS[formula].format(**vars(self)),
            "bit" if formula == "entropy" else "",
            Kind.OFTEN_ZERO if formula in self.often_zero else Kind.POSITIVE,
        )

    @property
    def terms(self) -> dict[str, Term]:
        return {stem: self.term(formula) for stem, formula in self.formulas.items()}


RUN_LENGTH = EmphasisFamily(
    "sre lre lgre hgre srlge srhge lrlge lrhge glnu glnu_norm rlnu rlnu_norm r_perc gl_var rl_var rl_entr",
    thing="run",
    size="run length",
    small="short run",
    large="long run",
)
SIZE_ZONE = EmphasisFamily(
    "sze lze lgze hgze szlge szhge lzlge lzhge glnu glnu_norm zsnu zsnu_norm z_perc gl_var zs_var zs_entr",
    thing="zone",
    size="zone size",
    small="small zone",
    large="large zone",
)
DISTANCE_ZONE = EmphasisFamily(
    "sde lde lgze hgze sdlge sdhge ldlge ldhge glnu glnu_norm zdnu zdnu_norm z_perc gl_var zd_var zd_entr",
    thing="zone",
    size="zone distance",
    small="small distance",
    large="large distance",
    often_zero=("size_variance",),  # in a small lesion every zone touches the edge
)
DEPENDENCE = EmphasisFamily(
    "lde hde lgce hgce ldlge ldhge hdlge hdhge glnu glnu_norm dcnu dcnu_norm dc_perc gl_var dc_var dc_entr "
    "dc_energy",
    thing="dependence count",
    size="dependence count",
    small="low dependence",
    large="high dependence",
)
