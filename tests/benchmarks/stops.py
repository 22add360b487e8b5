"""Scores the reading of stops on the held-out messages: `python -m tests.benchmarks.stops`."""

from collections import Counter

from orchestration.negotiations.speech.stops import Intent, intent_of
from tests.negotiations.speech import samples


def main():
    stops, others = (
        Counter(map(intent_of, samples.lines(f"held_out_{name}"))) for name in ("stops", "others")
    )
    both = stops + others
    for name, count, among in [
        ("Wrongly opted out", others[Intent.STOP], others),
        ("Stops missed", stops[Intent.OTHER], stops),
        ("Sent to a person", both[Intent.DOUBTFUL], both),
        ("  of the stops", stops[Intent.DOUBTFUL], stops),
        ("  of the others", others[Intent.DOUBTFUL], others),
    ]:
        print(f"{name}: {count} of {among.total()} ({count / among.total():.1%})")


if __name__ == "__main__":
    main()
