"""How far the threshold must move to turn a message from answered to rejected, or back.

For one clause that is its score. Among several, the threshold also decides which count, and how much they are doubted.
"""

from collections.abc import Sequence

from study.model.clauses import Span
from study.model.doubt import Doubt
from study.model.reading import Judged, Reading, read

_HALVINGS = 24


def turning_point(
    whole: Judged, spans: Sequence[Span], judged: Sequence[Judged], doubt: Doubt, awaits_aside: bool = False
) -> Reading:
    """Like `read`, with the move as the score. A rejected message gets the part that would answer first."""

    def read_after(shift: float) -> Reading:
        first, *others = (own._replace(score=own.score - shift) for own in (whole, *judged))
        return read(first, spans, others, doubt.after_shift(shift), awaits_aside)

    now, scores = read_after(0), [own.score for own in (whole, *judged)]
    if not spans:
        return now
    rejected, answered = (min(scores), 0.0) if now.score <= 0 else (0.0, max(scores) + doubt.at_most)
    for _ in range(_HALVINGS):
        middle = (rejected + answered) / 2
        rejected, answered = (rejected, middle) if read_after(middle).score <= 0 else (middle, answered)
    return (now if now.score <= 0 else read_after(answered))._replace(score=answered)
