import json
from pathlib import Path

import pytest

from tests.networks import CLINIC


def test_assess_writes_the_document_that_it_prints(run, hasty):
    status, out, err = run("assess", "small", "--out", "a/b", "--effort", "quick", "--json")
    document = json.loads(out)
    assert status == 0 and "Finding the cheapest plans" in err
    assert document == json.loads(Path("a/b/report.json").read_text())
    assert document["pentest"] == json.loads(run("pentest", "small", "--effort", "quick", "--json")[1])
    assert [(each["host"], each["reachable"]) for each in document["pentest"]["targets"]] == [
        ("(2, 0)", True),
        ("(4, 0)", True),
    ]
    page = Path("a/b/report.html").read_bytes()
    assert run("assess", "small", "--out", "a/b", "--effort", "quick")[0] == 0
    assert Path("a/b/report.html").read_bytes() == page


def test_other_peoples_files_are_not_overwritten(run):
    for name, command in (
        ("report.html", ("assess", "tiny", "--out", ".")),
        ("mine", ("generate", "--hosts", 9, "--out", "mine")),
    ):
        Path(name).write_text("precious")
        status, _, err = run(*command)
        assert (status, Path(name).read_text()) == (2, "precious") and f"{name}: " in err


def test_a_generated_file_checks(run):
    for extra in ([], [], ["--force", "--seed", 1]):
        assert run("generate", "--hosts", 30, "--out", "net.yaml", *extra)[0] == 0
    assert json.loads(run("check", "net.yaml", "--json")[1])["hosts"] == 30


def test_no_path_is_a_result_and_no_target_an_error(run, hasty):
    Path("shut.yaml").write_text(CLINIC.replace("[weak-db-login, sudo-flaw]", "[]").replace(", stores: [dba]", ""))
    for command in ("pentest", "assess"):
        status, out, _ = run(command, "shut.yaml", "--effort", "quick")
        assert status == 0 and "There is no modelled path to db." in out
    Path("idle.yaml").write_text(CLINIC.replace(", value: 100", ""))
    assert run("check", "idle.yaml")[0] == 0
    status, _, err = run("pentest", "idle.yaml")
    assert status == 2 and "positive `value`" in err


def test_names_are_printed_as_typed(run):
    Path("net.yaml").write_text(CLINIC.replace("  web:", "  '[/bold]:smile:':"))
    assert "[/bold]:smile: → db" in run("pentest", "net.yaml", "--effort", "quick")[1]


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["check", "bad.yaml"], "bad.yaml, line 16: weaknesses > old-cms > probability: 'often' is not a number."),
        (["check", "."], "cannot be read"),
        (["assess", "tiny", "--out", "bad.yaml"], "cannot be used as a folder"),
        (["pentest", "tiny", "--effort", "quik"], "Did you mean 'quick'?"),
        (["pentest", "tiny", "--seed", "-1"], "at least 0"),
        (["generate", "--hosts", "10000000", "--out", "x"], "from 5 to 100,000"),
    ],
)
def test_bad_input_exits_2_with_its_cause(run, arguments, says):
    Path("bad.yaml").write_text(CLINIC.replace("0.6", "often"))
    status, out, err = run(*arguments)
    assert (status, out) == (2, "") and says in err
