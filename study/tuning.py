"""The two protocols of tuning. They differ in the texts that stand for unknown ones when a boundary is set."""

from typing import Final, Literal

TunedOn = Literal["held-out", "open-dev"]

HELD_OUT: Final = "held-out"
"""Known intents are hidden in turn. This is what a user gets who has no unknown examples."""
OPEN_DEV: Final = "open-dev"
"""The dev rows of a seed's unknown intents score its boundaries. Nothing learns from them."""
