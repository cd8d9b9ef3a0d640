"""What a folder's name looks like: a patient's id, a hospital, a group of patients, or a series."""

import re
from enum import IntEnum

from deltarad.imaging.dicom.technique import technique_in, without_technique
from deltarad.study.lesions.path_names import split_words

PATIENT_WORDS = (
    "p|pt|pat|patient|patients|patientin|paciente|paziente|case|caso|cas|fall|sub|subj|subject|participant"
    "|id|pid|anon|患者|病人|病例"
)
ANATOMY_WORDS = (
    "lung|liver|hepatic|node|lymph|ln|adrenal|kidney|renal|bone|brain|breast|spleen|pancreas|pleura|pleural"
    "|peritoneum|peritoneal|omentum|mediastinum|mediastinal|hilum|hilar|axilla|axillary|neck|head|chest"
    "|thorax|abdomen|pelvis|colon|rectum|stomach|o?esophagus|prostate|bladder|ovary|uterus|cervix|thyroid"
    "|skin|muscle|rib|spine|soft|tissue|wall|subcarinal|paratracheal|supraclavicular|inguinal|iliac"
    "|retroperitoneal|mesenteric|[左右上中下肺肝脏叶肾腺骨脑脾胰胃淋巴结纵隔]+"
)
_PATIENT_ID = re.compile(rf"(?<![^\W_])(?:{PATIENT_WORDS})[-_. #]?\d+", re.IGNORECASE)
_CODE = re.compile(r"(?:[^\W\d_]+ )?[\w-]*\d\d[\w-]*")
_YEARS = re.compile(r"(?:19|20)\d\d(?:[-_ ](?:\d\d|(?:19|20)\d\d|q\d)|年)?", re.IGNORECASE)
_BATCH = re.compile(r"(?:batch|part|fold|group|cohort|set|dis[ck]|cd|dvd)[-_ ]?\d+", re.IGNORECASE)
_SITE = re.compile(
    r"(?:(?<![a-z])(?:site|cent(?:re|er|ro)|inst)(?![a-z]{2})|hosp(?:ital)?|h[oô]pital|ospedale|clinic|klinik"
    r"|krankenhaus|zentrum|institut|universit|医院|醫院|病院|中心|병원)[-_ ]?\d*",
    re.IGNORECASE,
)
_GROUP = re.compile(
    r"(?<![a-z])(?:train(?:ing)?|test(?:ing)?|val|valid(?:ation)?|dev(?:elopment)?|holdout|internal|external"
    r"|discovery|fold|split|(?:non?)?-?(?:respon(?:ders?|se)|resp|progress(?:ors?|ion|ive)|pcr)|nr|stable"
    r"|non|partial|complete|disease|cancer|i?(?:cr|pr|sd|[uc]?pd)|positive|negative|pos|neg|benign|malignant|good|poor"
    r"|(?:non?)?-?(?:benefit|relapsed?|recurrent|survivors?|sensitive|resistant|refractory|effective|events?|mpr)"
    r"|dcb|ndb|ncb|hpd|responsive|progressed|remission|deceased|died|death|survival|pfs|outcome|label|yes|no"
    r"|alive|dead|recurrence|mutant|mutated|wild(?:type)?|(?:fe)?male|controls?|cases|patients|(?:un)?treated"
    r"|placebo|(?:chemo|immuno|radio)(?:therapy)?|batch(?:es)?|part|group|arm|class|grade|stage|cohort|set|year"
    r"|export|upload|download|disc|disk|cd|dvd|data|dataset|raw|processed|done|todo|included|excluded"
    r"|arterial|venous|portal|siemens|philips|ge|toshiba|canon|nsclc|sclc|hcc|melanoma"
    r"|lung|liver|breast|brain|kidney)(?:sets?|data)?(?![a-z])"
    r"|训练|测试|验证|有效|无效|缓解|进展|良性|恶性|阳性|阴性|[组批]",
    re.IGNORECASE,
)
# These tell series apart too, though no rule prefers one for them.
_MORE_WORDS = re.compile(
    r"(?<![^\W_])(?:(?:phase|recon)[-_ ]?\d|windows?|tissue|kernel|recon|enhanced|[avd]p|hbp|dce|dyn(?:amic)?"
    r"|t[12](?:w|c|ce|gd|fs)|fs|fatsat|[tf]se|vibe|mprage|mri?|[肺骨]窗|纵隔窗|增强)(?![^\W_])",
    re.IGNORECASE,
)
# `Abdullah` and `ABD001` only begin as a region does.
_LOOKALIKE = re.compile(r"(?<![^\W_])(?:abd[aeiu]|(?:abd|head|neck|chest|thora|pelv)[a-z]*\d)[^\W_]*", re.I)


class IdLikeness(IntEnum):
    """How much a name looks like a patient's id."""

    WORDS = 0  # `Leeds`, `Wang_Fang`, `old`
    HAS_DIGIT = 1  # `2`, `B1`, `2019`, `3 Thorax 1.25`
    CODE = 2  # `007`, `LUNG1-001`
    PATIENT = 3  # `Pt08`, `case_12`


def id_likeness(name: str) -> IdLikeness:
    if _PATIENT_ID.search(name):
        return IdLikeness.PATIENT
    if _CODE.fullmatch(name) and not (_YEARS.fullmatch(name) or is_site(name)):
        return IdLikeness.CODE
    return IdLikeness.HAS_DIGIT if re.search(r"\d", name) else IdLikeness.WORDS


def is_full_name(name: str) -> bool:
    """Whether it is spelt as a person's name is: `Wang_Fang`, `SMITH^JOHN` or `王芳`."""
    words = re.split(r"[_ ,^]+", name)
    is_latin = 1 < len(words) < 5 and all(word.isalpha() and word[0].isupper() for word in words)
    return (is_latin or bool(re.fullmatch(r"[\u4e00-\u9fff]{2,3}", name))) and not is_site(name)


def is_site(name: str) -> bool:
    """Whether the name says that it is a hospital's: `Site 2`, but not the patient `site2_001`."""
    rest, count = _SITE.subn("", name)
    return bool(count) and not re.search(r"\d\d", rest) and not _PATIENT_ID.search(rest)


def is_group(name: str) -> bool:
    """Whether the name is of a set, an outcome, a batch, a year or the like."""
    # `Li_Ge` is a person, though `GE` is a scanner.
    words = re.split(r"[_ ,^]+", name) if is_full_name(name) else [name]
    is_named = all(_GROUP.search(word) or (len(word) == 1 < len(words)) for word in words)
    return bool(is_named or is_batch(name) or name == "R") and not is_site(name)


def is_batch(name: str) -> bool:
    """Whether the name is a year, or counts deliveries as `batch2` does."""
    return bool(_YEARS.fullmatch(name) or _BATCH.fullmatch(name))


def other_words(name: str) -> list[str]:
    """Return the words of a name but those that tell one visit's series apart."""
    words = split_words(without_technique(_MORE_WORDS.sub(" ", _LOOKALIKE.sub(" ", name))))
    rest = [word for word in words if not (word.isalpha() and technique_in(word).sequence)]
    return [*_LOOKALIKE.findall(name), *rest]
