"""Finding a network by file or by built-in name."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from stockade.core.errors import InputError, closest, listing, quote, whole_number
from stockade.core.files import read_limited
from stockade.network.generate import generate_between
from stockade.network.model import Network
from stockade.network.nasim.benchmarks import GENERATED_BENCHMARKS, STATIC_BENCHMARKS, benchmark
from stockade.network.nasim.reader import is_nasim, read_template
from stockade.network.nasim.scenario import Scenario, from_nasim_object
from stockade.network.resolve import resolve
from stockade.network.yaml_tree import MAX_BYTES, parse_yaml

EXAMPLES = {path.stem: path for path in sorted((Path(__file__).parent / "examples").glob("*.yaml"))}
BUILT_IN = (*EXAMPLES, *STATIC_BENCHMARKS, *GENERATED_BENCHMARKS, "enterprise-N", "enterprise-N-M")
DEFAULT_POOL, RANGE_POOL = 64, 1024

Source = str | os.PathLike[str] | Network | Scenario


class _Family(NamedTuple):
    """What a name or file stands for: one network, or one for each seed."""

    draw: Callable[[int], Network | Scenario]
    is_random: bool
    default_pool: int = 1


def load_network(source: Source, *, seed: int = 0) -> Network:
    """Read a Stockade file, a NASim file or a built-in name. `seed` matters only where the source is random."""
    return as_network(_open(source).draw(whole_number("seed", seed, 0)))


def load_pool(
    sources: Source | Sequence[Source], *, size: int | None = None, seed: int = 0
) -> list[Network | Scenario]:
    """The networks that episodes are drawn from: `size` draws of each random source, and each fixed one once."""
    seed = whole_number("seed", seed, 0)
    pool: list[Network | Scenario] = []
    for family in map(_open, sources if isinstance(sources, list | tuple) else [sources]):
        draws = family.default_pool if size is None else whole_number("pool", size, 1, 100_000)
        pool += [family.draw(seed + draw) for draw in range(draws if family.is_random else 1)]
    if not pool:
        raise InputError("The list of networks is empty.")
    return pool


def as_network(loaded: Network | Scenario) -> Network:
    return loaded.network() if isinstance(loaded, Scenario) else loaded


def _open(source: Any) -> _Family:
    if hasattr(source, "scenario_dict"):
        source = from_nasim_object(source)
    if isinstance(source, Network | Scenario):
        return _Family(lambda _: source, is_random=False)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"A network is a file name, a built-in name or a loaded network, not {quote(source)}.")
    path = Path(source)
    if not os.path.isfile(path) and (family := _built_in(str(source).lower())):  # noqa: PTH113 (never raises)
        return family
    if not os.path.lexists(path):
        guess = closest(str(source), BUILT_IN)
        remedy = f"Did you mean {quote(guess)}?" if guess else f"The built-in names are {listing(BUILT_IN, 30)}."
        raise InputError(f"there is no such file or built-in network. {remedy}", file=str(source))
    return _read(path)


def _built_in(name: str) -> _Family | None:
    if name in EXAMPLES:
        return _read(EXAMPLES[name])
    if name in STATIC_BENCHMARKS + GENERATED_BENCHMARKS:
        return _Family(lambda seed: benchmark(name, seed), is_random=name in GENERATED_BENCHMARKS)
    if sizes := re.fullmatch(r"enterprise-(\d{1,18})(?:-(\d{1,18}))?", name):
        fewest, most = int(sizes[1]), int(sizes[2] or sizes[1])
        return _Family(lambda seed: generate_between(fewest, most, seed), True, RANGE_POOL if sizes[2] else 1)
    return None


def _read(path: Path) -> _Family:
    document = parse_yaml(read_limited(path, MAX_BYTES), str(path))
    if not isinstance(document.root, dict):
        found = "is empty" if document.root is None else "is not a YAML mapping"
        raise InputError(f"{found}. A network file has keys such as `zones:` and `hosts:`.", file=str(path), line=1)
    if is_nasim(document):
        template = read_template(document)
        return _Family(template.draw, template.is_random, DEFAULT_POOL)  # NASimEmu draws anew each episode.
    return _open(resolve(document))
