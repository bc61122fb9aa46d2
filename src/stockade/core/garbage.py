"""Python's collector of cycles, in the processes that are Stockade's own."""

import atexit
import gc


def collect_less_often() -> None:
    """Compilers and large networks make millions of lasting objects, and by default it visits them again and again."""
    gc.set_threshold(50_000, 20, 20)
    atexit.register(_collect_once)


def _collect_once() -> None:
    """Taking what is left apart, object by object, would add up to half a second to a command."""
    gc.collect()
    gc.freeze()
