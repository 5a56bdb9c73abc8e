"""Noisy copies of training sentences."""

import re

from trainers.encoders.noise import noisy_copies

SENTENCES = ["please do not unlock the door", "I don't want my lights off", "no, never mind the alarm"] * 200


def test_noise_changes_most_copies_and_keeps_the_words_that_carry_the_meaning():
    copies = noisy_copies(SENTENCES, seed=0)
    assert sum(copy != text for copy, text in zip(copies, SENTENCES, strict=True)) > 0.7 * len(SENTENCES)
    assert all(re.search(r"do not un\w+ .*door", copy) for copy in copies[0::3])
    assert all(re.search(r"don't want .* off", copy) for copy in copies[1::3])
    assert all(re.search(r"no, ne\w+ mind", copy) for copy in copies[2::3])
    assert copies == noisy_copies(SENTENCES, seed=0)
    assert copies != noisy_copies(SENTENCES, seed=1)


def test_other_languages_get_no_english_filler_and_lose_no_word():
    for copy in noisy_copies(["no voy a ir hoy"] * 200, seed=0):
        assert re.fullmatch(r"(([A-Z]\w+|\d+), )?no voy a ir hoy( [A-Z]\w+| \d+)?", copy)
