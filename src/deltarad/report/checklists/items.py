"""Each checklist's items: its number, a short label of ours, and the kind of evidence that answers it."""


def _items(text: str) -> list[tuple[str, str, str]]:
    entries = (entry.strip().partition(" > ") for entry in text.split(";"))
    return [(number, label, kind) for title, _, kind in entries for number, label in [title.split(" ", 1)]]


CHECKLISTS = {
    "METRICS": _items(
        """1 A checklist is followed > checklist; 2 Eligibility; 3 Reference standard > reference standard;
        4 Several centres > centres; 5 Imaging as in practice; 6 Acquisition parameters > acquisition;
        7 Time from imaging to outcome > interval; 8 Segmentation described;
        9 Automatic segmentation evaluated; 10 Test masks from one reader;
        11 Preprocessing > extraction; 12 Standardised extractor > standard;
        13 Extraction parameters > extraction; 14 Non-robust features removed > reliability;
        15 Redundant features removed > reduction; 16 Dimensionality fits the sample > sample size;
        17 Robustness of deep learning > deep learning; 18 Partitioning > split;
        19 Confounders > confounders; 20 Suitable metrics > performance; 21 Uncertainty > uncertainty;
        22 Calibration > calibration; 23 One sequence or phase > one parameter;
        24 Against a non-radiomic approach > comparators; 25 Against a simple model > comparators;
        26 Internal test > testing; 27 External test > external; 28 Data shared;
        29 Code shared > code; 30 Model shared > model file"""
    ),
    "CLEAR": _items(
        """1 Title; 2 Abstract; 3 Keywords; 4 Background; 5 Rationale; 6 Objectives;
        7 Checklist > checklist; 8 Ethics; 9 Sample size > sample size; 10 Nature of the study;
        11 Eligibility; 12 Chart of the pipeline; 13 Source of the data; 14 Overlap with other studies;
        15 Split > split; 16 Imaging protocol > acquisition; 17 Other predictors > factors;
        18 Outcome defined > reference standard; 19 Segmentation; 20 Who segmented;
        21 Preprocessing > extraction; 22 Resampling > extraction; 23 Discretisation > extraction;
        24 Image types > extraction; 25 Extraction method > standard; 26 Feature classes > extraction;
        27 Number of features > extraction; 28 Defaults > extraction; 29 Missing data > missing;
        30 Imbalance > imbalance; 31 Reliability of segmentation > reliability; 32 Scaling > scaling;
        33 Reduction > reduction; 34 Algorithm > algorithm; 35 Tuning > algorithm;
        36 Confounders > confounders; 37 Model selection > selection; 38 Testing > testing;
        39 Metrics > performance; 40 Uncertainty > uncertainty; 41 Statistical comparison > comparisons;
        42 Non-radiomic comparison, method > comparators; 43 Interpretability > formula;
        44 Baseline characteristics > characteristics; 45 Flow chart > flow;
        46 Feature statistics > features; 47 Performance > performance;
        48 Non-radiomic comparison, result > comparators; 49 Main findings; 50 Earlier work;
        51 Implications; 52 Strengths and limits; 53 Images shared; 54 Features shared > feature file;
        55 Settings shared > settings file; 56 Code shared > code;
        57 Model shared > model file; 58 A system ready to use > model file"""
    ),
    "TRIPOD+AI": _items(
        """1 Title; 2 Abstract; 3a–c Background; 4 Objectives; 5a Sources of data; 5b Dates;
        6a Setting and centres > centres; 6b Eligibility; 6c Treatments; 7 Preparation and checks > checks;
        8a Outcome > reference standard; 8b–c Who judged the outcome, and blinding;
        9a Choice of predictors > predictors; 9b Predictors defined > extraction;
        9c Who judged the predictors; 10 Sample size > sample size; 11 Missing data > missing;
        12a Partition > split; 12b Scaling > scaling; 12c Model building > algorithm;
        12d Differences between centres, method > by centre; 12e Measures > performance;
        12f Updating, method; 12g How predictions are computed > formula; 13 Imbalance > imbalance;
        14 Fairness > subgroups; 15 Output and threshold > threshold;
        16 Differences in setting > characteristics; 17 Ethics; 18a–f Open science;
        19 Patient and public involvement; 20a Flow > flow;
        20b Characteristics > characteristics; 20c Training against test data > characteristics;
        21 Patients and events > flow; 22 The full model > formula; 23a Performance > performance;
        23b Differences between centres, result > by centre; 24 Updating, result; 25 Interpretation;
        26 Limits; 27a Poor input at prediction > missing; 27b–c Users and next steps"""
    ),
}
