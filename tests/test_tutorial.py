"""The tutorial's commands run as they are written, and print what it says."""

import re
import shlex
import shutil
from pathlib import Path

from tests.scans import TUTORIAL

PAGE = Path(__file__).parents[1] / "docs" / "tutorial.md"


def test_the_tutorial(run, tmp_path, two_stages):
    shutil.copytree(TUTORIAL, tmp_path, dirs_exist_ok=True)
    page = PAGE.read_text()
    steps = re.findall(r"^```sh\n(.*?)^```\n\n```text\n(.*?)^```", page, re.S | re.M)
    assert len(steps) == page.count("```sh") > 0
    for commands, shown in steps:
        for command in commands.splitlines():
            status, out, err = run(*shlex.split(command.removeprefix("stockade ")))
            assert status == 0, err
        assert [part for part in shown.split("...\n") if part not in out] == []
    named = re.findall(r"`((?:first|changes)/[\w.]+|[\w-]+\.xlsx)`", page)
    named += [f"january/{name}" for name in re.findall(r"^\| `([\w.-]+)` \|", page, re.M)]
    assert len(named) == 6 and all(Path(name).exists() for name in named)
