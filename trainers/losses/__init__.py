"""The losses that train an encoder. A new one subclasses `Loss`, and gets a line in `trainers.methods.LOSSES`."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from trainers.losses.base import Loss, at_anchors

__all__ = ["Loss", "at_anchors"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `trainers.losses.settings` needs no torch.
    if name not in __all__:
        raise AttributeError(name)
    from trainers.losses import base

    return getattr(base, name)
