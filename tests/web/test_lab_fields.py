"""`serve` asks for the laboratory values that its model uses. The study is synthetic."""

import numpy as np
from studies import write_feature_study
from visit_studies import SETTINGS, lab_table, visit_tables

import deltarad
from deltarad.web.serve.form import form_fields


def test_the_form_asks_for_a_test_at_both_visits(tmp_path, undrawn):
    people, features = visit_tables(60, seed=0, planted=2)
    has_event = features.patient.map(people.set_index("patient").outcome)
    noise = np.random.default_rng(0).normal(0, 0.7, len(features))
    labs = lab_table(features, np.exp(2 * (features.timepoint != "T0") * has_event + noise))
    labs.to_csv(write_feature_study(tmp_path, people, features) / "labs.csv", index=False)
    settings = SETTINGS | {"visits": {"followup": "T1"}}
    model = deltarad.run(tmp_path, tmp_path / "results", settings=settings, jobs=1).model
    (test,) = model.formula.labs
    assert {f"{test} at baseline", f"{test} at follow-up"} <= {field.title for field in form_fields(model)}
