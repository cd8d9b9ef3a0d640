"""How well the models do, alone and against each other."""

from collections.abc import Mapping

from deltarad.evaluation.performance import ModelResult
from deltarad.evaluation.results import Results
from deltarad.evaluation.statistics.classification import Classification
from deltarad.modelling.plans import WITH_SIGNATURE
from deltarad.report.blocks import Row, Table
from deltarad.report.number_text import DASH, auc_text, difference_text, fixed, p_text, proportion_text
from deltarad.report.words import Words

CLASSIFICATION_COLUMNS = ["Accuracy", "Sensitivity", "Specificity"]


def auc_table(results: Results, words: Words) -> Table:
    rows = []
    for name, model in results.models.items():
        if words.is_shown(name):
            signature = model.formula.signature
            empty = model.kind in WITH_SIGNATURE and not (signature and signature.inputs)
            features = "no signature" if empty else str(len(model.features))
            aucs = map(auc_text, (model.train, model.test, model.cross_validated))
            cells = [words.model(name), str(model.patients), features, *aucs]
            rows.append(Row(cells, "strong" if name == results.headline else "plain"))
    if own := results.classifier:
        patients = str(words.headline.patients)
        rows.append(Row([own.name, patients, DASH, DASH, auc_text(own.test), auc_text(own.cross_validated)]))
    advice = (
        ". The cross-validation is of the training set alone"
        if words.has_own_test
        else ", and one test set is noisy"
    )
    return Table(
        name="discrimination",
        title="Discrimination of every model",
        groups=[("", 3), (f"{words.metric} (95% CI)", 3)],
        columns=["Model", "Patients", "Image features", "Training set", "Test set", "Cross-validated"],
        rows=rows,
        note=f"The headline is in bold. A training {words.metric} is optimistic{advice}: judge by "
        f"{words.judged_by}. Picking the best row afterwards would overstate its worth. Features are "
        "counted in the saved model.",
    )


def comparison_table(results: Results, words: Words) -> Table:
    rows = [
        Row(
            [
                f"{words.model(pair.first)} vs {words.model_in_sentence(pair.second)}",
                *(
                    cell
                    for found in (pair.train, pair.test)
                    for cell in (fixed(found.difference), p_text(found.p))
                ),
                difference_text(pair.cross_validated),
                p_text(pair.cross_validated.p),
            ]
        )
        for pair in [*results.against_comparators, *results.comparisons]
        if words.is_shown(pair.first) and words.is_shown(pair.second)
    ]
    change, test = ("ΔC", "jackknife") if words.is_survival else ("ΔAUC", "DeLong")
    return Table(
        name="comparisons",
        title=f"Differences in {words.metric} between models",
        groups=[("", 1), ("Training set", 2), ("Test set", 2), ("Cross-validated", 2)],
        columns=["Comparison", change, "P", change, "P", f"{change} (95% CI)", "P"],
        rows=rows,
        note=f"Paired {test} tests in the two sets, and the corrected paired t test over the folds. "
        "No P value is adjusted for the number of comparisons.",
    )


def threshold_table(models: Mapping[str, ModelResult], words: Words) -> Table:
    rows = [
        Row(
            [
                words.model(name),
                # Results up to 0.2.0 saved the training set's model, and so have one threshold.
                fixed(
                    model.threshold if model.training_set_threshold is None else model.training_set_threshold
                ),
                *classification_cells(model.details["test"].at_threshold),
            ]
        )
        for name, model in models.items()
    ]
    return Table(
        name="classification",
        title="Classification of the test set",
        columns=["Model", "Threshold", *CLASSIFICATION_COLUMNS],
        rows=rows,
        note=f"A probability at or above the training set’s Youden threshold is called "
        f"“{words.event}”. Exact 95% intervals are in brackets."
        + f" The saved headline’s own threshold is {fixed(words.headline.threshold, 4)}."
        * words.is_refitted,
    )


def classification_cells(found: Classification | None) -> list[str]:
    if found is None:
        return [DASH] * len(CLASSIFICATION_COLUMNS)
    return [proportion_text(share) for share in (found.accuracy, found.sensitivity, found.specificity)]
