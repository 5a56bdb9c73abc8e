"""Whether data is studied as a benchmark or as a bot's sentences, and the defaults that follow from that."""

from typing import NamedTuple


class Profile(NamedTuple):
    is_bot: bool
    space: str
    """The space that a search takes if none is named."""
    metric: str
    """The score that a search aims at if none is named."""


BENCHMARK = Profile(is_bot=False, space="default", metric="f1")
BOT = Profile(is_bot=True, space="auto", metric="accuracy")


def profile_of(is_users_file: bool, known_ratio: float) -> Profile:
    """Treat a user's file as a bot's, unless some of its intents are to stay unknown, as in the papers."""
    return BOT if is_users_file and known_ratio == 1 else BENCHMARK
