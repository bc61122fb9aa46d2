"""The time of a stream: that of its newest line."""

from datetime import UTC, datetime, timedelta

from stockade.core.errors import InputError

GRACE_SECONDS = 60.0  # Sensors write a little out of order.
_LEAP_SECONDS = 30 * 86_400.0


def as_text(seconds: float) -> str:
    moment = datetime.fromtimestamp(0, UTC) + timedelta(seconds=seconds)
    return moment.isoformat(timespec="seconds").replace("+00:00", "Z")


class Clock:
    """One wrong date must not make every later line late, so a leap is believed only when the next line agrees."""

    def __init__(self, tick_seconds: float, grace: float) -> None:
        self.tick_seconds, self.grace = tick_seconds, grace
        self.now: float | None = None
        self.ticks = 0
        self._part, self._lines = 0.0, 0
        self._leap: float | None = None

    def advance(self, time: float | None) -> int:
        """The ticks that begin by this time. A line with no time arrives now."""
        if time is None:
            return 0
        gap, leap, self._leap = 0.0 if self.now is None else time - self.now, self._leap, None
        if gap < -_LEAP_SECONDS and self._lines == 1:
            self.now, gap = time, 0.0  # It was the first line that was wrong, or else this one is.
        if self.now is not None and gap < -self.grace:
            raise InputError(f"The line is late: {as_text(time)} is {-gap:,.0f} s before {as_text(self.now)}.")
        if gap > _LEAP_SECONDS and (leap is None or abs(time - leap) > _LEAP_SECONDS):
            self._leap = time
            raise InputError(f"{as_text(time)} is {gap / 86_400:,.0f} days ahead. It counts once the next line agrees.")
        self.now, self._lines = time if self.now is None else max(time, self.now), self._lines + 1
        ticks, self._part = divmod(self._part + max(gap, 0.0), self.tick_seconds)
        self.ticks += int(ticks)
        return int(ticks)
