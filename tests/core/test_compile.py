import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

import stockade
from stockade.core.compile import _OPTIONS


def python(code, **environment):
    return subprocess.check_output([sys.executable, "-c", code], env=os.environ | environment, text=True).strip()


def test_importing_the_package_or_checking_a_file_loads_no_compiler():
    code = "import sys, stockade.cli.main; stockade.load_network('small'); print({'numba', 'jax'} & set(sys.modules))"
    assert python(code) == "set()"


def test_kernels_count_no_references():
    def allocate():
        return np.zeros(3).sum()

    assert numba.njit(allocate)() == 0
    with pytest.raises(numba.TypingError):  # Without reference counts nothing can be allocated.
        numba.njit(allocate, **_OPTIONS)()


def test_the_cache_is_used_until_a_rule_in_another_file_changes(tmp_path):
    package = shutil.copytree(Path(stockade.__file__).parent, tmp_path / "stockade", ignore=lambda *_: ["__pycache__"])
    code = (
        "import numpy as np; from stockade.core.driver import load_actions\n"
        "joint = np.zeros(1, int); load_actions(np.array([4]), joint, 9)\n"
        "print(joint[0], sum(load_actions.stats.cache_hits.values()))"
    )
    place = {"PYTHONPATH": str(tmp_path), "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    assert [python(code, **place) for _ in range(2)] == ["4 0", "4 1"]
    loops = package / "core" / "loops.py"
    loops.write_text(loops.read_text().replace("= source[index]", "= source[index] + 1"))
    assert python(code, **place) == "5 0"


def test_no_writable_cache_is_no_obstacle():
    code = (
        "import numba.core.caching as caching\n"
        "def refuse(self): raise PermissionError\n"
        "caching._CacheLocator.ensure_cache_path = refuse\n"
        "import numpy as np; from stockade.core.driver import load_actions\n"
        "print(load_actions(np.array([4]), np.zeros(1, int), 9), load_actions.stats.cache_path)"
    )
    assert python(code) == "True None"


SAVE_ONE = (
    "import numpy as np; from stockade.core.driver import load_actions\n"
    "joint = np.zeros(1, int); load_actions(np.array([4], {}), joint, 9)\n"
    "print(joint[0], sum(load_actions.stats.cache_hits.values()))"
)


def test_runs_that_fill_one_cache_at_once_keep_their_own_code(tmp_path):
    """Each starts from an empty cache, and then their files land in one folder, in the worst order."""
    for kind in ("np.int64", "np.int8"):
        assert python(SAVE_ONE.format(kind), NUMBA_CACHE_DIR=str(tmp_path / kind)) == "4 0"
    shutil.copytree(
        tmp_path / "np.int8", tmp_path / "np.int64", dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.nbi")
    )
    for kind in ("np.int64", "np.int8"):
        assert python(SAVE_ONE.format(kind), NUMBA_CACHE_DIR=str(tmp_path / "np.int64")) == "4 1"


def test_a_full_disk_or_a_damaged_cache_only_costs_time(tmp_path):
    code, place = SAVE_ONE.format("int"), {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert python(f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99))\n{code}", **place) == "4 0"
    assert python(code, **place) == "4 0"
    [stored] = tmp_path.rglob("*.nb*")
    stored.write_bytes(stored.read_bytes()[:500])
    assert [python(code, **place) for _ in range(2)] == ["4 0", "4 1"]
