"""Whole commands, each in a new process."""

from benchmarks.harness import Row, benchmark, command, long_benchmark, scratch

SIZES, UNSEEN = (10, 100, 1_000, 10_000), 8_800
STAGES = ("pentest", "design", "response", "recovery")
GOALS = {"pentest": "20 s, 1 GB", "design": "300 s, 2 GB", "assess": "600 s, 4 GB, 15 times 1,000 hosts"}


@benchmark
def first_assessment():
    for effort, goal in (("quick", "compiles in 30 s"), ("standard", "120 s")):
        with scratch() as (folder, cache):
            arguments = ("assess", "enterprise-16", "--seed", UNSEEN, "--effort", effort, "--out", folder / "report")
            cold, warm = (command(*arguments, **cache) for _ in range(2))
            yield Row(f"`assess --effort {effort}` on 16 hosts, cold", str(cold), f"warm {warm}", goal=goal)


@long_benchmark
def commands():
    """Compiled code does not depend on the network, so only the smallest is timed cold."""
    with scratch() as (folder, _):
        files = {hosts: folder / f"{hosts}.yaml" for hosts in SIZES}
        made = [command("generate", "--hosts", hosts, "--seed", UNSEEN, "--out", file) for hosts, file in files.items()]
        yield Row(f"`generate`, {SIZES} hosts", "; ".join(map(str, made)))
        for name in ("check", *STAGES, "assess"):
            with scratch() as (out, cache):
                options = ["--effort", "quick"] * (name != "check") + ["--budget", 0] * (name == "response")
                options += ["--out", out / "report"] * (name == "assess")
                cold, *warm = (command(name, file, *options, **cache) for file in (files[10], *files.values()))
            growth = warm[-1].seconds / warm[-2].seconds
            yield Row(f"`{name}`", "; ".join(map(str, warm)), f"cold {cold}", growth, GOALS.get(name, ""))
