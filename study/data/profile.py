"""Whether data is studied as a benchmark or as a bot's sentences, and the defaults that follow from that."""

from typing import NamedTuple


class Profile(NamedTuple):
    is_bot: bool
    """What a recipe's condition `own_data` asks."""
    space: str
    """The space that a search takes if none is named."""
    metric: str
    """The score that a search aims at if none is named."""
    may_drop_seeds: bool
    """Whether a time limit may leave out seeds that the user has not asked for."""
    guards_folds: bool
    """Whether near copies are held out together, and a very large intent counts for less in a fold's score."""


BENCHMARK = Profile(is_bot=False, space="default", metric="f1", may_drop_seeds=False, guards_folds=False)
BOT = Profile(is_bot=True, space="auto", metric="accuracy", may_drop_seeds=True, guards_folds=True)


def profile_of(is_users_file: bool, known_ratio: float) -> Profile:
    """Treat a user's file as a bot's, unless some of its intents are to stay unknown, as in the papers."""
    return BOT if is_users_file and known_ratio == 1 else BENCHMARK
