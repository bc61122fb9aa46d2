"""From a made-up scan to a report in a browser."""

import shutil
import statistics
import time

from benchmarks.harness import Row, benchmark, command, long_benchmark, scratch
from benchmarks.scans import write_scan


def imported(folder, hosts, padding):
    """The network file, the scan's megabytes, and what its import took."""
    scan, network = folder / f"{hosts}.nessus", folder / f"{hosts}.yaml"
    write_scan(scan, hosts, padding=padding)
    return network, scan.stat().st_size / 2**20, command("import", scan, "--out", network)


def seconds_to_open(path, rounds=3):
    """Until its scripts have run and a frame is drawn."""
    from playwright.sync_api import sync_playwright

    times = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        for _ in range(rounds):
            page, start = browser.new_page(offline=True), time.perf_counter()
            page.goto(path.as_uri())
            page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
            times.append(time.perf_counter() - start)
            page.close()
    return statistics.median(times)


@benchmark
def large_scan():
    with scratch() as (folder, _):
        _, megabytes, usage = imported(folder, 10_000, 20)
        yield Row(f"`import` of {megabytes:.0f} MB, 10,000 hosts", str(usage), goal="60 s, 500 MB")


@long_benchmark
def scan_to_report():
    with scratch() as (folder, cache):
        network, megabytes, usage = imported(folder, 500, 1500)
        yield Row(f"`import` of {megabytes:.0f} MB, 500 hosts", str(usage))
        for effort, state, goal in (("quick", "cold", "120 s"), ("quick", "warm", ""), ("standard", "warm", "600 s")):
            usage = command("assess", network, "--effort", effort, "--out", folder / "report", **cache)
            yield Row(f"`assess --effort {effort}` on them, {state}", str(usage), goal=goal)
        for hosts, padding in ((1_000, 0), (10_000, 20)):
            network, *_ = imported(folder, hosts, padding)
            usage = command("assess", network, "--effort", "quick", "--out", folder / "report", **cache)
            yield Row(f"`assess --effort quick`, {hosts:,} imported hosts", str(usage))
        page = folder / "report" / "report.html"
        result = f"{page.stat().st_size / 2**20:.1f} MB, opens in {seconds_to_open(page):.1f} s"
        yield Row("the report of 10,000 hosts", result, goal="20 MB, 3 s")
