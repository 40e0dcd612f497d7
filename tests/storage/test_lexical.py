import math

import numpy as np
import pytest

from memstream.storage.lexical import LexicalIndex
from memstream.storage.lexical_terms import terms


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("She was painting the fences!", ["paint", "fenc"]),
        ("ＭＡＬＭÖ Straße", ["malmo", "strass"]),
        ("猫叫Tofu", ["猫", "叫", "猫叫", "tofu"]),
        ("हिन्दी 🐝", ["हिन्दी", "🐝"]),
        ("... of the?", []),
    ],
)
def test_terms(text, expected):
    assert terms(text) == expected


def test_bm25_on_a_worked_example_counts_only_the_rows_asked_for():
    index = LexicalIndex()
    for row in (["bee", "bees"], ["hive", "roof"], ["bee"] * 9):
        index.add(row)
    scores = index.search([["bee", "bees"], ["absent"]], np.array([True, True, False])).scores(3)
    assert scores == pytest.approx([math.log(2) * 2 * 2.2 / (2 + 1.2), 0, 0])
