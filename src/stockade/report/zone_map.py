"""The geometry of the map: a box for each zone, in columns by depth, and arrows for the steps of the plans."""

import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass, field

from stockade.network.model import INTERNET, Network
from stockade.pdrr.pentest import Survey, Target

MOST_PLANS = 24
MOST_ZONES = 120
_MOST_DOTS = 540  # in one zone
BOX_WIDTH, CHIP_WIDTH, CHIP_HEIGHT = 172, 140, 22
_COLUMN_GAP, _GAP, _TITLE, _PAD, _CHIP_PITCH, _DOT_PITCH = 58, 14, 42, 10, 30, 8
_DOTS_ACROSS = (BOX_WIDTH - 2 * _PAD) // _DOT_PITCH


@dataclass
class Chip:
    """A host that is drawn by name."""

    host: str
    kind: str  # target, unreached or passed
    plans: list[int] = field(default_factory=list)
    x: float = 0
    y: float = 0


@dataclass
class Box:
    zone: str
    hosts: int = 0
    chips: list[Chip] = field(default_factory=list)
    exposed: int = 0  # among the hosts with no chip
    unexposed: int = 0
    x: float = 0
    y: float = 0

    @property
    def height(self) -> float:
        rows = math.ceil(min(self.exposed + self.unexposed, _MOST_DOTS) / _DOTS_ACROSS)
        return _TITLE + len(self.chips) * _CHIP_PITCH + rows * _DOT_PITCH + (_PAD if rows else 2)

    def dots(self, exposed: bool) -> str:
        """An SVG path with a square for each host. In a very large zone a square stands for several."""
        scale = min(1.0, _MOST_DOTS / max(1, self.exposed + self.unexposed))
        split, total = math.ceil(self.exposed * scale), round((self.exposed + self.unexposed) * scale)
        top = self.y + _TITLE + len(self.chips) * _CHIP_PITCH
        places = (divmod(dot, _DOTS_ACROSS) for dot in (range(split) if exposed else range(split, total)))
        return "".join(
            f"M{self.x + _PAD + 1 + column * _DOT_PITCH:g} {top + row * _DOT_PITCH:g}h5v5h-5z" for row, column in places
        )


@dataclass
class Arrow:
    curve: str
    plans: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Badge:
    """The numbers of one plan's steps on one host."""

    plan: int
    text: str
    x: float
    y: float


class ZoneMap:
    """Plans are numbered by their place in `Pentest.targets`."""

    def __init__(self, network: Network, found: Survey, most_zones: int = MOST_ZONES) -> None:
        self.drawn = dict(_chosen(found.targets))
        boxes, chips = self._fill(network, found)
        columns = self._columns(boxes)
        on_plans = {box.zone for column in columns for box in column}
        aside = [box for box in boxes.values() if box.zone not in on_plans and box.hosts]
        aside.sort(key=lambda box: -len(box.chips))
        room = max(0, most_zones - len(on_plans), min(10, sum(bool(box.chips) for box in aside)))
        aside, self.zones_left_out = aside[:room], len(aside[room:])
        across = max(len(columns), min(len(aside), 5))
        self.width = across * (BOX_WIDTH + _COLUMN_GAP) - _COLUMN_GAP + 2 * _GAP + 20
        self.height = self._place_columns(columns)
        self.aside_top = self.height + 24 if aside else None
        if self.aside_top:
            self.height = self._place_grid(aside, self.aside_top + 12, across)
        self.boxes = [*itertools.chain(*columns), *aside]
        self.arrows, self.badges = self._trace(chips)

    def _fill(self, network: Network, found: Survey) -> tuple[dict[str, Box], dict[str | None, Chip]]:
        boxes = {zone: Box(zone) for zone in network.zones}
        chips: dict[str | None, Chip] = {None: Chip("attacker", "attacker", list(self.drawn))}
        boxes[INTERNET].chips.append(chips[None])
        for number, target in self.drawn.items():
            for step in target.path:
                if step.host not in chips:
                    chips[step.host] = Chip(step.host, "target" if network.hosts[step.host].is_target else "passed")
                    boxes[step.zone].chips.append(chips[step.host])
                chips[step.host].plans.append(number)
        for target in [each for each in found.targets if not each.reachable][:MOST_PLANS]:
            chips[target.host] = Chip(target.host, "unreached")
            boxes[target.zones[0]].chips.append(chips[target.host])
        exposed = set(found.exposed_hosts)
        for name, host in network.hosts.items():
            if name not in chips:
                boxes[host.zones[0]].exposed += name in exposed
                boxes[host.zones[0]].unexposed += name not in exposed
        for box in boxes.values():
            box.hosts = box.exposed + box.unexposed + sum(chip is not chips[None] for chip in box.chips)
        return boxes, chips

    def _columns(self, boxes: dict[str, Box]) -> list[list[Box]]:
        """Each zone stands to the right of those that it is entered from, as far as loops allow."""
        home = {chip.host: box.zone for box in boxes.values() for chip in box.chips if chip.kind != "attacker"}
        before: dict[str, dict[str, None]] = {INTERNET: {}}
        for step in (step for target in self.drawn.values() for step in target.path):
            start, end = home[step.origin] if step.origin else INTERNET, home[step.host]
            if end not in _ancestors(before, start):
                before.setdefault(end, {})[start] = None
        depth: dict[str, int] = {}
        for zone in sorted(before, key=lambda zone: len(_ancestors(before, zone))):
            depth[zone] = 1 + max((depth[start] for start in before[zone]), default=-1)
        columns: list[list[Box]] = []
        for level in range(max(depth.values()) + 1):
            rank = {box.zone: (place + 0.5) / len(column) for column in columns for place, box in enumerate(column)}
            pull = {
                zone: sum(map(rank.__getitem__, starts)) / max(1, len(starts))
                for zone, starts in before.items()
                if depth[zone] == level
            }
            columns.append([boxes[zone] for zone in sorted(pull, key=pull.__getitem__)])
        return columns

    def _place_columns(self, columns: list[list[Box]]) -> float:
        heights = [sum(box.height + _GAP for box in column) for column in columns]
        for level, (column, height) in enumerate(zip(columns, heights, strict=True)):
            spare, top = (max(heights) - height) // (len(column) + 1), float(_GAP)
            for box in column:
                top = _put(box, level, top + spare)
        return max(heights) + _GAP

    def _place_grid(self, boxes: list[Box], top: float, across: int) -> float:
        tops = [top] * across
        for box in boxes:
            column = tops.index(min(tops))
            tops[column] = _put(box, column, tops[column])
        return max(tops)

    def _trace(self, chips: dict[str | None, Chip]) -> tuple[list[Arrow], list[Badge]]:
        arrows: dict[tuple[str | None, str], Arrow] = {}
        badges = []
        for number, target in self.drawn.items():
            steps: dict[str, list[str]] = {}
            for position, step in enumerate(target.path, 1):
                steps.setdefault(step.host, []).append(str(position))
                if step.origin != step.host:
                    curve = _curve(chips[step.origin], chips[step.host])
                    arrows.setdefault((step.origin, step.host), Arrow(curve)).plans.append(number)
            badges += [
                Badge(number, ",".join(positions), chips[host].x + CHIP_WIDTH, chips[host].y)
                for host, positions in steps.items()
            ]
        return list(arrows.values()), badges


def _chosen(targets: list[Target]) -> Iterable[tuple[int, Target]]:
    """The cheapest targets, and then the most valuable."""
    reached = [(number, target) for number, target in enumerate(targets) if target.reachable]
    half = MOST_PLANS // 2
    return reached[:half] + sorted(sorted(reached[half:], key=lambda each: -each[1].value)[:half])


def _ancestors(before: dict[str, dict[str, None]], zone: str) -> set[str]:
    found, stack = {zone}, [zone]
    while stack:
        fresh = before[stack.pop()].keys() - found
        found |= fresh
        stack += fresh
    return found


def _put(box: Box, column: int, top: float) -> float:
    """Place a box, and return where the next one below it may start."""
    box.x, box.y = _GAP + column * (BOX_WIDTH + _COLUMN_GAP), top
    for row, chip in enumerate(box.chips):
        chip.x, chip.y = box.x + (BOX_WIDTH - CHIP_WIDTH) / 2, top + _TITLE + row * _CHIP_PITCH
    return top + box.height + _GAP


def _curve(start: Chip, end: Chip) -> str:
    y0, y1 = start.y + CHIP_HEIGHT / 2, end.y + CHIP_HEIGHT / 2
    if start.x == end.x:  # a loop out to the right
        x, bulge = start.x + CHIP_WIDTH, min(44, 24 + abs(y1 - y0) / 8)
        return f"M{x:g} {y0:g}C{x + bulge:g} {y0:g} {x + bulge:g} {y1 + 3:g} {x + 1:g} {y1 + 3:g}"
    x0, x1 = (start.x + CHIP_WIDTH, end.x - 1) if start.x < end.x else (start.x, end.x + CHIP_WIDTH + 1)
    return f"M{x0:g} {y0:g}C{(x0 + x1) / 2:g} {y0:g} {(x0 + x1) / 2:g} {y1:g} {x1:g} {y1:g}"
