"""The report, in a real browser."""

import json
import math
import os
import re
import shutil

import pytest
from playwright.sync_api import sync_playwright

import stockade
from stockade.report.words import figure
from tests.networks import CLINIC, build
from tests.scans import TUTORIAL, Site

NASTY = "<script>window.hit = 1</script><img src=x onerror='window.hit = 1'>\"&amp"


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-background-networking"])


@pytest.fixture
def report(browser, tmp_path, hasty):
    page, trouble = browser.new_page(offline=True), []
    page.on("request", lambda request: request.url.endswith("report.html") or trouble.append(request.url))
    page.on("pageerror", trouble.append)
    page.on("console", lambda message: trouble.append(message.text))

    def show(network, effort="quick"):
        assessment = stockade.assess(network, tmp_path, effort=effort)
        page.goto((tmp_path / "report.html").as_uri())
        return page, assessment

    yield show
    assert not trouble
    page.close()


def test_users_text_stays_text(report):
    text = re.sub(r"\bdb\b(?!-)", "'<script>'", CLINIC).replace("Clinic", json.dumps("</title>" + NASTY))
    for name in ("web", "dmz", "servers", "old-cms"):
        text = text.replace(name, json.dumps(name + NASTY))
    page, _ = report(build(text.replace("cost: 2", f"cost: 2, source: {json.dumps(NASTY)}")), "standard")
    page.select_option("#plan", "0")
    assert page.evaluate("[window.hit, document.scripts.length, document.images.length]") == [None, 3, 0]
    assert "The cheapest to take is <script>:" in page.inner_text("#summary")
    assert "★ <script>" in page.text_content("svg.map")
    assert NASTY in page.text_content("#work-list") and NASTY in page.inner_text("#recovery")
    assert NASTY in page.inner_text("#replay-zones")
    assert NASTY in page.inner_text("#targets") and NASTY in page.inner_text("#learned")


def test_the_page_tells_what_the_records_hold(report):
    page, assessment = report("clinic")
    sections = page.eval_on_selector_all("main > section", "all => all.map(e => e.id)")
    assert sections == ["summary", "first-changes", "pentest", "design", "response", "recovery", "assumptions"]
    assert "can reach 3 of the 4 targets. There is no modelled path to backup." in page.inner_text("#summary")
    assert not re.search(r"\b(safe|secure)\b", page.text_content("main"), re.I)
    for number, target in enumerate(assessment.pentest.targets[:3]):
        rows = page.locator(f"#target-{number} > .scroll tbody tr").all_text_contents()
        for row, step in zip(rows, target.path, strict=True):
            assert step.using in row and (step.source or "assumption") in row
        shown = page.text_content(f"#target-{number} .cost b")
        assert float(shown) == pytest.approx(target.expected_cost, abs=0.005)
    rows = page.locator("#work-list tbody tr").all_text_contents()
    for row, change in zip(rows, assessment.design.changes, strict=True):
        assert change.description in row and change.diff.strip() in row and figure(change.risk_after) in row
    reached = sum(target.reachable for target in assessment.design.hardened.targets)
    assert [page.locator(f"#map-{each} .chip.target").count() for each in ("before", "after")] == [3, reached]
    jobs, policies = page.locator("#recovery table").all_inner_texts()[:2]
    assert all(job.asset in jobs for job in assessment.recovery.incident.plan.jobs)
    assert figure(assessment.recovery.policies["highest-value"].risk) in policies


@pytest.mark.parametrize("network", ["university", "enterprise-500"])
def test_the_map_is_readable_at_500_hosts(report, network, two_stages):
    page, assessment = report(network)
    boxes = page.eval_on_selector_all(
        ".chip text, .zone-name", "all => all.map(e => e.getBoundingClientRect().toJSON())"
    )
    assert min(box["height"] for box in boxes) >= 10
    for number, a in enumerate(boxes):
        for b in boxes[:number]:
            assert (
                a["right"] <= b["left"] or b["right"] <= a["left"] or a["bottom"] <= b["top"] or b["bottom"] <= a["top"]
            )
    page.select_option("#plan", "3")
    path = assessment.pentest.targets[3].path
    assert set(page.locator(".chip.on title").all_text_contents()) == {"attacker", *(step.host for step in path)}
    assert page.locator(".arrow.on").count() == sum(step.kind != "local" for step in path)
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_the_replay_follows_its_slider(report):
    page, assessment = report("clinic")
    response = assessment.response
    assert f"\t{response.policies['learned'].damage_best_response:.3g} (" in page.inner_text("#response table")
    page.select_option("#replay-defender", "Do nothing")
    for tick in (0, 200):
        page.fill("#replay-tick", str(tick))
        held = {host for at, host, what in response.replays["none"].events if at <= tick and what == "root"}
        assert page.locator("#replay-zones .root").count() == len(held)
    assert held and f"Damage so far: {response.replays['none'].damage[-1]:,.4g}." in page.inner_text("#replay-status")
    page.click("#replay-play")
    page.locator("#replay-status", has_text=re.compile(r"Tick [1-9]\d?,")).wait_for()


def test_the_report_of_a_scan_is_fit_for_a_manager(report, tmp_path, two_stages):
    network = Site(tmp_path / "site").run(TUTORIAL / "january.nessus")
    page, assessment = report(network)
    assert page.locator("#assumed li").all_inner_texts() == list(network.assumptions)
    rows, changes = page.locator("#first-changes tbody tr:visible"), assessment.design.changes
    for row, change in zip(rows.all_inner_texts(), changes[:10], strict=True):
        assert change.citations and all(
            each.description in row and (each.source or "") in row for each in change.citations
        )
    assert "Fix “Sudo < 1.9.5p2 Heap Overflow” on" in page.inner_text("#first-changes")

    page.click("#first-changes th:has-text('Risk removed')")
    removed = [changes[int(row.split()[0]) - 1].risk_removed for row in rows.all_inner_texts()]
    assert removed == pytest.approx(sorted(removed, key=lambda each: each or math.inf), abs=0.01)
    page.fill("#first-changes input", "LOG4J orders")
    assert rows.count() == 1

    page.set_viewport_size({"width": 360, "height": 800})
    assert page.evaluate("Math.max(...[...document.querySelectorAll('html, table')].map(e => e.scrollWidth))") <= 360
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 688, "height": 1017})  # A4, inside the margins
    assert page.evaluate("document.getElementById('summary').getBoundingClientRect().bottom + scrollY") <= 1017
