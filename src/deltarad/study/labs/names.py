"""What a column's name says: that it is a blood test, or that it only describes one."""

import re

from deltarad.tables.table import name_key

_BLOOD_TEST = re.compile(
    r"cea|ldh|d?nlr|h?s?crp|[ft]?psa|afp|cyfra(211)?|ca(125|199|153)|c[tf]dna|wbc|albumin|serum"
    r"|ha?emoglobin|neutrophils?|lymphocytes?|platelets?|bilirubin|creatinine|ferritin"
)
# Within a longer name these may mean something else, as in scc_probability.
_ONLY_ALONE = re.compile(r"(plasma|blood)?(plr|lmr|nse|scc(ag)?|hg?b|alp|hcg)(level|value)?")
# No image is measured in these, whereas g/mL is of uptake and mg/mL of iodine.
_UNIT = re.compile(r"(?<![a-z])([np]g/ml|[µμu]g/l|[mk]?i?u/m?l|m?g/d?l|10[\^*e]?9/l)(?![a-z])", re.I)
_WORD = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+|\d+")
_MOST_WORDS_IN_A_TEST = 3
_BOOKKEEPING = re.compile(
    r"(lab|blood)?(sample|specimen|accession|order|request|requisition|tube|barcode|batch|run|report|lab|test"
    r"|draw|encounter|visit|cycle|record)(id|n[or]|num|number|code|#)?"
    r"|.*((upper|lower|reference|ref|normal)(limit|range|low|high|min|max)(ofnormal)?|[ul]ln)"
)
_WEIGHED = re.compile(r"albumin|glob[iu]|protein|fibrinogen|transferrin|mchc|^(alb|hg?b)(?![a-z])", re.I)
_CELLS = re.compile(
    r"leu[ck]o|neutro|lympho|monocyt|eosino|basophil|granulocyt|platelet|thrombo[cz]yt|white.?(blood|cell)"
    r"|^(wbc|plt|anc|alc)(?![a-z])",
    re.I,
)


def is_weighed(name: str) -> bool:
    """Whether a test is named like one that is given in grams per litre."""
    return bool(_WEIGHED.search(name))


def is_cell_count(name: str) -> bool:
    return bool(_CELLS.search(name)) and not is_weighed(name)


def is_blood_test(name: str) -> bool:
    """Whether a column is named like a blood test: `CEA`, `CEA (ng/mL)`, `serum_CEA`, `logCA19-9`."""
    if _UNIT.search(name) or _ONLY_ALONE.fullmatch(name_key(re.sub(r"[(\[].*", "", name))):
        return True
    words = _WORD.findall(name) if _BLOOD_TEST.search(re.sub(r"[\W_]", "", name).casefold()) else []
    return any(
        _BLOOD_TEST.fullmatch("".join(words[start : start + count]).casefold())
        for start in range(len(words))
        for count in range(1, _MOST_WORDS_IN_A_TEST + 1)
    )


def is_bookkeeping(name: str) -> bool:
    """Whether a column is named like a sample's number or a limit of the reference range."""
    return bool(_BOOKKEEPING.fullmatch(name_key(name).replace(".", "")))
