"""An episode as an onlooker sees it, in text and as a picture."""

import math

import numpy as np
from numpy.typing import NDArray

from stockade.sims.intrusion import tables as t
from stockade.sims.intrusion.simulations import Intrusion
from stockade.sims.intrusion.state import OUTCOMES, State

WIDTH, HEIGHT = 800, 480
_BAR, _GAP = 30, 8
_COLOURS = {"hidden": "#e4e7eb", "found": "#7fb2e5", "user": "#f2a93b", "root": "#b3261e"}
_INK = "#1c2430"


def render_text(simulation: Intrusion, state: State, env: int) -> str:
    """The hosts that the attacker has found, with what it knows of each."""
    network = simulation.networks[state.episodes["network"][env]]
    rows = [("host", "zone", "access", "os", "services", "value")]
    for (name, host), facts in zip(network.hosts.items(), state.hosts["facts"][env, 0].tolist(), strict=False):
        if not facts & t.HIDDEN:
            rows.append(
                (
                    name,
                    ", ".join(host.zones),
                    _status(facts).replace("found", "-"),
                    (host.os or "-") if facts & t.KNOWS_OS else "?",
                    (", ".join(host.services) or "-") if facts & t.KNOWS_SERVICES else "?",
                    f"{host.value:g}" if facts & t.USER else "?",
                )
            )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    return "\n".join([_caption(simulation, state, env), *table])


def render_picture(simulation: Intrusion, state: State, env: int) -> NDArray[np.uint8]:
    """A box for each zone and a mark for each host, of shape (HEIGHT, WIDTH, 3). Targets are round."""
    from PIL import Image, ImageDraw, ImageFont  # Most runs never draw.

    network = simulation.networks[state.episodes["network"][env]]
    zones: dict[str, list[tuple[str, bool, int]]] = {}
    for (name, host), facts in zip(network.hosts.items(), state.hosts["facts"][env, 0].tolist(), strict=False):
        zones.setdefault(host.zones[0], []).append((name, host.is_target, facts))
    image = Image.new("RGB", (WIDTH, HEIGHT), "white")
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(13)
    pen.text((_GAP, _GAP), _caption(simulation, state, env), _INK, font)
    for place, (status, colour) in enumerate(_COLOURS.items()):
        pen.rectangle((_GAP + 90 * place, HEIGHT - 21, _GAP + 90 * place + 12, HEIGHT - 9), colour)
        pen.text((_GAP + 90 * place + 18, HEIGHT - 23), status, _INK, font)
    pen.text((_GAP + 90 * len(_COLOURS), HEIGHT - 23), "round: target", _INK, font)
    columns = math.ceil(math.sqrt(len(zones)))
    wide, tall = (WIDTH - _GAP) / columns, (HEIGHT - 2 * _BAR) / math.ceil(len(zones) / columns)
    gap, title = min(_GAP, tall / 8), 20 if tall > 60 else 0
    for place, (zone, hosts) in enumerate(zones.items()):
        left, top = _GAP + place % columns * wide, _BAR + place // columns * tall
        pen.rectangle((left, top, left + wide - gap, top + tall - gap), outline="#9aa3ad")
        pen.text((left + gap, top + 4), zone[: int(wide / 8)] if title else "", _INK, font)
        inner_width, inner_height = wide - 3 * gap, tall - 3 * gap - title
        across = max(1, math.ceil(math.sqrt(len(hosts) * inner_width / inner_height)))
        pitch = min(64, inner_width / across, inner_height / math.ceil(len(hosts) / across))
        for number, (name, is_target, facts) in enumerate(hosts):
            x, y = left + gap + number % across * pitch, top + title + gap + number // across * pitch
            side = pitch * (0.6 if pitch > 50 else 0.8)
            shape = pen.ellipse if is_target else pen.rectangle
            shape((x, y, x + side, y + side), _COLOURS[_status(facts)], _INK if is_target else None)
            pen.text((x, y + side + 2), name[:9] if pitch > 50 else "", _INK, font)
    return np.array(image)


def _status(facts: int) -> str:
    return "root" if facts & t.ROOT else "user" if facts & t.USER else "hidden" if facts & t.HIDDEN else "found"


def _caption(simulation: Intrusion, state: State, env: int) -> str:
    seat, episode = state.seats[env, 0], state.episodes[env]
    names = list(simulation.networks[episode["network"]].hosts)
    caption = f"Step {seat['clock']}, cost {seat['spent']:g}, targets left {episode['targets_left']}."
    if seat["waited"] or seat["host"] >= len(names):
        return caption
    return f"{caption} {simulation.words.moves[seat['move']]} on {names[seat['host']]}: {OUTCOMES[seat['outcome']]}."
