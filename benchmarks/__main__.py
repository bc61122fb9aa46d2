"""`python -m benchmarks [NAME...]` prints a Markdown table. With no name it runs all but the long ones."""

import argparse
import importlib
import os
import pkgutil
import platform

import benchmarks
from benchmarks.harness import BENCHMARKS, LONG


def main():
    for module in pkgutil.iter_modules(benchmarks.__path__):
        if module.name.startswith("bench_"):
            importlib.import_module(f"benchmarks.{module.name}")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    names = parser.parse_args().names or [name for name in BENCHMARKS if name not in LONG]
    if unknown := set(names) - set(BENCHMARKS):
        parser.error(f"no such benchmark: {', '.join(unknown)}")
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
    print("| measure | result | beside | ratio | goal |\n|---|---|---|---|---|")
    for name in names:
        for row in BENCHMARKS[name]():
            print(row, flush=True)


if __name__ == "__main__":
    main()
