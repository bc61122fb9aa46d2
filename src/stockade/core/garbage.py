"""Python's collector of cycles, in the processes that are Stockade's own."""

import gc


def collect_less_often() -> None:
    """Compilers and large networks make millions of lasting objects, and by default it visits them again and again."""
    gc.set_threshold(50_000, 20, 20)
