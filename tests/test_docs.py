"""The examples in the manual run, and its links lead somewhere."""

import re
import runpy
from pathlib import Path

import pytest

import stockade
from stockade.network.review import review

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    return [
        pytest.param(block, id=page.name)
        for page in PAGES
        for block in re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)
    ]


@pytest.mark.parametrize("code", blocks("python"))
def test_python_examples_run(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("example.py").write_text(code)
    assert "stockade" in runpy.run_path("example.py")


@pytest.mark.parametrize("text", blocks("yaml"))
def test_example_files_are_clean(text, load, tmp_path):
    (tmp_path / "file.yaml").write_text(text)
    if text.startswith("# changes.yaml"):
        assert stockade.load_changes(tmp_path / "file.yaml", stockade.load_network("clinic"))
    elif text.startswith("# incident.yaml"):
        assert stockade.recovery("clinic", incident=tmp_path / "file.yaml").incident.plan.jobs
    else:
        assert review(load(text)).notes == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
