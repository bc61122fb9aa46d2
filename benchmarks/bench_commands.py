"""Whole commands, each in a new process."""

import tempfile
from pathlib import Path

from benchmarks.harness import Row, benchmark, command


@benchmark
def commands():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cache = {"NUMBA_CACHE_DIR": str(folder / "cache")}
        assess = ("assess", "--effort", "quick", "--out", folder / "report")
        cold, warm = (command(*assess, "clinic", **cache) for _ in range(2))
        yield Row("`assess clinic --effort quick`, first run", str(cold), f"warm {warm}", goal="compiles in 30 s")
        yield Row("`assess clinic`", str(command("assess", "clinic", "--out", folder / "report", **cache)))
        yield Row("`check university`", str(command("check", "university")), goal="1 s")
        yield Row("`assess university --effort quick`", str(command(*assess, "university", **cache)))
        for hosts in (1000, 10_000, 100_000):
            file = folder / f"{hosts}.yaml"
            command("generate", "--hosts", hosts, "--seed", 72, "--out", file)
            yield Row(f"`check`, {hosts:,} hosts", str(command("check", file)))
            usage = command("pentest", file, "--effort", "quick", "--json", **cache)
            yield Row(f"`pentest --effort quick`, {hosts:,} hosts", str(usage), goal="20 s, 1 GB" * (hosts == 10_000))
