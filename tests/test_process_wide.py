import os
from contextlib import ExitStack

from deltarad.imaging.readers.quiet import quiet_libraries


def test_standard_error_comes_back_when_the_first_to_enter_is_not_the_last_to_leave(capfd):
    first, second = ExitStack(), ExitStack()
    first.enter_context(quiet_libraries())
    second.enter_context(quiet_libraries())
    first.close()
    os.write(2, b"hidden")
    second.close()
    os.write(2, b"shown")
    assert capfd.readouterr().err == "shown"
