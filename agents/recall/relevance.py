"""How well a hit answers its question, from 0 to 1. Unlike a score, it can be compared between questions."""

import math

import numpy as np

from memstream.storage.view_shelf import Scores

# Under the default models, unrelated chat scores about 0.1 and good evidence about 0.6.
_UNRELATED_COSINE, _SAME_COSINE = 0.1, 0.8
_ALL_WORDS = 0.7
_EVEN_LOGIT, _LOGIT_SPREAD = -3.0, 3.0


def of_cosine(cosines: Scores) -> Scores:
    return np.clip((cosines - _UNRELATED_COSINE) / (_SAME_COSINE - _UNRELATED_COSINE), 0, 1)


def of_match(cosines: Scores, share_of_words: Scores) -> Scores:
    relevance: Scores = 1 - (1 - of_cosine(cosines)) * (1 - _ALL_WORDS * share_of_words**2)
    return relevance


def of_logit(logit: float) -> float:
    return 0.5 + math.tanh((logit - _EVEN_LOGIT) / _LOGIT_SPREAD / 2) / 2
