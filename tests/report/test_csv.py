import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from deltarad.tables.writing import write_csv


@settings(deadline=None)
@given(st.lists(st.floats() | st.floats(-1e-3, 1e-3) | st.floats(1e14, 1e17), max_size=30))
def test_numbers_are_written_as_pandas_writes_them(tmp_path_factory, numbers):
    frame = pd.DataFrame({"x": pd.Series(numbers, dtype=float), "n": range(len(numbers)), "name": "a"})
    frame = frame[["x", "n", "x", "name"]].set_axis([0] * len(numbers))
    write_csv(frame, path := tmp_path_factory.getbasetemp() / "numbers.csv")
    assert path.read_bytes().decode() == frame.to_csv(index=False)
