"""Sharing out the empty channel between two rows, where lines move sideways."""

from dataclasses import dataclass, field

_NEAR = 5  # upright lines closer than this read as one
SIDESTEP = 7


@dataclass(eq=False)
class Net:
    """Lines that fan out from one point, or in to one, along a single horizontal track."""

    tops: set[int] = field(default_factory=set)  # x of each line that enters from above
    bottoms: set[int] = field(default_factory=set)
    track: int = 0
    sidesteps: set[int] = field(default_factory=set)  # tops that move aside on track 0 first


def assign_tracks(nets: list[Net]) -> int:
    """Give each net that bends a track, counted from the top, and return how many there are."""
    bending = sorted((net for net in nets if len(net.tops | net.bottoms) > 1), key=_nesting)
    ordered = _keep_uprights_apart(bending)
    first = int(any(net.sidesteps for net in ordered))
    placed: list[tuple[int, int, int]] = []
    for net in ordered:
        ends = net.tops | net.bottoms
        left, right = min(ends) - SIDESTEP, max(ends) + SIDESTEP
        overlapped = (track for start, end, track in placed if start < right and left < end)
        net.track = max(overlapped, default=first - 1) + 1
        placed.append((left, right, net.track))
    return max((net.track + 1 for net in ordered), default=0)


def _nesting(net: Net) -> tuple[bool, int]:
    """Of lines that head the same way, the one in front turns first, so that none cross."""
    rightward = max(net.bottoms) > max(net.tops) or min(net.bottoms) > min(net.tops)
    return rightward, -max(net.tops) if rightward else min(net.tops)


def _keep_uprights_apart(nets: list[Net]) -> list[Net]:
    """Where one net enters at the x that another leaves at, the one that enters must turn first."""
    entering = {x: net for net in nets for x in net.tops}
    waits_for = {
        net: [
            (x, entering[x])
            for bottom in net.bottoms
            for x in range(bottom - _NEAR, bottom + _NEAR + 1)
            if entering.get(x, net) is not net
        ]
        for net in nets
    }
    ordered = []
    while waits_for:
        free = (
            net
            for net, others in waits_for.items()
            if not any(other in waits_for for _, other in others)
        )
        net = next(free, next(iter(waits_for)))
        # Two lines that swap places each wait for the other, so one has to move aside.
        for x, other in waits_for.pop(net):
            if other in waits_for:
                other.sidesteps.add(x)
        ordered.append(net)
    return ordered
