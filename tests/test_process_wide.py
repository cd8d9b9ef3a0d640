import gc
import os
import weakref
from contextlib import ExitStack

from deltarad.imaging.readers.quiet import quiet_libraries
from deltarad.process_wide import making_lasting_objects


def test_standard_error_comes_back_when_the_first_to_enter_is_not_the_last_to_leave(capfd):
    first, second = ExitStack(), ExitStack()
    first.enter_context(quiet_libraries())
    second.enter_context(quiet_libraries())
    first.close()
    os.write(2, b"hidden")
    second.close()
    os.write(2, b"shown")
    assert capfd.readouterr().err == "shown"


def test_lasting_objects_leave_the_collector_as_it_was_and_their_garbage_can_still_be_collected():
    class Cycle:
        pass

    with making_lasting_objects():
        assert not gc.isenabled()
        cycle = Cycle()
        cycle.itself, left = cycle, weakref.ref(cycle)
        del cycle
    assert gc.isenabled()
    gc.collect()
    assert left() is None

    gc.disable()
    gc.freeze()
    try:
        with making_lasting_objects():
            pass
        assert not gc.isenabled()
        assert gc.get_freeze_count() > 0
    finally:
        gc.unfreeze()
        gc.enable()
