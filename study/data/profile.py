"""Whether data is studied as a benchmark or as a bot's sentences, and the defaults that follow from that."""

from typing import NamedTuple


class Profile(NamedTuple):
    """A profile holds the defaults that differ between a benchmark and a bot."""

    is_bot: bool
    """A recipe's condition `own_data` asks for this."""
    space: str
    """A search takes this space if none is named."""
    metric: str
    """A search aims at this score if none is named."""
    may_drop_seeds: bool
    """If true, a time limit may leave out seeds that the user has not asked for."""
    guards_folds: bool
    """If true, near copies are held out together, and a very large intent counts for less in a fold's score."""


BENCHMARK = Profile(is_bot=False, space="default", metric="f1", may_drop_seeds=False, guards_folds=False)
BOT = Profile(is_bot=True, space="auto", metric="accuracy", may_drop_seeds=True, guards_folds=True)


def profile_of(is_users_file: bool, known_ratio: float) -> Profile:
    """Treat a user's file as a bot's, unless some of its intents are to stay unknown, as in the papers."""
    return BOT if is_users_file and known_ratio == 1 else BENCHMARK
