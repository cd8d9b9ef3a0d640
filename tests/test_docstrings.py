"""`help()` and the manual tell of everything that the package offers."""

import doctest
import inspect
import re
from pathlib import Path

import pytest

import deltarad

PUBLIC = {name: getattr(deltarad, name) for name in deltarad.__all__ if name != "InputError"}
MANUAL = (Path(__file__).parents[1] / "docs" / "python.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", [*PUBLIC, "Model.predict"])
def test_a_docstring_has_every_parameter_what_is_returned_and_an_example(name):
    thing = PUBLIC.get(name, deltarad.Model.predict)
    text = inspect.getdoc(thing)
    # Nobody builds a model by hand.
    of_classes = {"Model": ["Attributes"], "RadiomicsSignature": ["Parameters", "Attributes"]}
    headings = of_classes.get(name, ["Parameters", "Returns"])
    assert [one for one in [*headings, "Examples"] if not re.search(rf"^{one}:$", text, re.MULTILINE)] == []
    if name != "Model":
        listed, parameters = text.partition("Parameters")[2], set(inspect.signature(thing).parameters)
        assert {one for one in parameters - {"self"} if not re.search(rf"\b{one}\b", listed)} == set()


@pytest.mark.parametrize("name", [name for name, one in PUBLIC.items() if inspect.isfunction(one)])
def test_the_manuals_table_has_each_function_with_its_parameters(name):
    (row,) = (line for line in MANUAL.splitlines() if line.startswith(f"| `{name}("))
    assert set(inspect.signature(PUBLIC[name]).parameters) - set(re.findall(r"\w+", row)) == set()


def test_the_signatures_example_runs_and_leaves_the_attributes_that_are_listed():
    text = inspect.getdoc(deltarad.RadiomicsSignature)
    example = doctest.DocTestParser().get_doctest(text, {"deltarad": deltarad}, "signature", None, 0)
    assert doctest.DocTestRunner().run(example, clear_globs=False).failed == 0
    fitted = {name for name in vars(example.globs["signature"]) if name.endswith("_")} - {"learnt_"}
    assert set(re.findall(r"^    (\w+_):", text, re.MULTILINE)) == fitted | {"feature_names_in_"}
