"""Cutting texts that are only encoded, and not learnt from, into batches of similar length and bounded memory."""

import numpy as np

# So many tokens' activations suit a CPU's caches.
_TOKENS_ON_A_CPU = 1024
MOST_PADDED_TOKENS = 16_384
# Attention may hold a score for each pair of a text's places, so a batch of long texts has fewer tokens.
_MOST_PAIRS = 96 * MOST_PADDED_TOKENS


def similar_length_batches(lengths: np.ndarray, device: str, is_padded: bool) -> list[np.ndarray]:
    """Return batches of indices into `lengths`, shortest first. `is_padded` says whether the network pads a batch."""
    if not len(lengths):
        return []
    order = np.argsort(lengths, kind="stable")
    batches = [order]
    if device == "cpu":
        batch_numbers = np.cumsum(lengths[order]) // _TOKENS_ON_A_CPU
        batches = np.split(order, np.flatnonzero(np.diff(batch_numbers)) + 1)
    if not is_padded:
        return batches
    return [part for batch in batches for part in np.split(batch, _padded_cuts(lengths[batch]))]


def _padded_cuts(ascending_lengths: np.ndarray) -> list[int]:
    """Return the places at which a new batch must start, as each is padded to its last and longest text."""
    cuts = []
    start = 0
    for place, length in enumerate(ascending_lengths.tolist()):
        padded_tokens = (place - start + 1) * length
        is_too_large = padded_tokens > MOST_PADDED_TOKENS or padded_tokens * length > _MOST_PAIRS
        if is_too_large and place > start:
            cuts.append(place)
            start = place
    return cuts
