"""Whether a recording's ticks follow the wall clock."""
from synthetic import MS


def ticks_of(recording):
    return [sample for sample in recording.samples if sample["trigger"] == "tick"]


def lateness(tick):
    """A tick may also be a few microseconds early."""
    return (tick["unix_ns"] + MS // 50) % tick["period_ns"]


def are_aligned(ticks):
    """A busy machine delays any number of ticks, but hardly all."""
    return min(map(lateness, ticks)) < 2 * MS
