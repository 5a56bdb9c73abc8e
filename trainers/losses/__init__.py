"""The losses that train an encoder. A new one subclasses `Loss`, and gets a line in `trainers/settings/methods.py`."""

from trainers.losses.base import Loss, at_anchors

__all__ = ["Loss", "at_anchors"]
