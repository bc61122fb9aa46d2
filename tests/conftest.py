from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import settings

import stockade
from stockade.cli.main import main
from stockade.core.garbage import collect_less_often
from stockade.pdrr.effort import EFFORTS

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")
collect_less_often()


@pytest.fixture(autouse=True)
def brief_contests(request, monkeypatch):
    """`assess` is run in many tests that are not about Response."""
    brief = {"contests": 8, "contest_generations": 2, "generation_contests": 3, "league_rounds": 0}
    for name, effort in EFFORTS.items() if request.path.name != "test_response.py" else ():
        monkeypatch.setitem(EFFORTS, name, replace(effort, **brief))


@pytest.fixture
def two_stages(monkeypatch):
    """`assess` leaves out Response and Recovery, which take most of its time, as it does where they cannot run."""

    def refuse(*_, **options):
        raise stockade.InputError("this test is not about it.")

    for name in ("respond", "_compare_repairs"):
        monkeypatch.setattr(f"stockade.pdrr.cycle.{name}", refuse)


@pytest.fixture
def hasty(monkeypatch):
    """For tests that need every stage to run, but not to run well."""
    attack = {"episodes": 16, "learners": 2, "practice_steps": 10_000, "trials": 4_000, "variations": 2}
    repair = {"recovery_events": 3_000, "generations": 2, "generation_events": 500, "rollout_work": 100_000}
    for name, effort in EFFORTS.items():
        monkeypatch.setitem(EFFORTS, name, replace(effort, **attack, **repair, repair_states=2_000))


@pytest.fixture
def load(tmp_path):
    """Loads a network from the text of a file."""

    def from_text(text, **options):
        path = tmp_path / "network.yaml"
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return stockade.load_network(path, **options)

    return from_text


@pytest.fixture
def samples():
    folder = Path(__file__).parents[2] / "shared" / "samples"
    if not folder.is_dir():
        pytest.skip("the sample files in ../shared are absent")
    return folder


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs the `stockade` command in an empty folder. Returns its exit status, output and error output."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        with pytest.raises(SystemExit) as ending:
            main(list(map(str, arguments)))
        return ending.value.code, *capsys.readouterr()

    return command
