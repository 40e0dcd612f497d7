"""What each signal is worth. `python -m memstream.evaluation.fitting` fits and prints these tables."""

FAST = {
    "meaning": 0.8,
    "words": 0.5,
    "nearby_words": 0.67,
    "nearby_rare_words": 0.94,
    "reply": 0.32,
    "session_words": 1.27,
    "session_meaning": 0.45,
    "fact": 0.12,
    "episode": 0.17,
    "scene": 0.01,
    "block": 0.0,
    "salience": 0.48,
    "asking": -1.35,
    "dated": 0.44,
    "naming": 0.41,
    "other_speaker": -2.25,
    "subject": 1.12,
    "tells_when": 1.55,
    "said_then": 1.76,
    "said_about_then": 2.6,
    "happened_then": 0.78,
    "tells_name": 1.18,
    "title": 0.99,
    "document_meaning": 0.38,
    "document_words": 2.14,
}

THOROUGH = {
    "first_search": 0.6,
    "reranker": 0.22,
    "hop_named": 4.0,
    "hop_naming": 0.77,
    "hop_shared_name": 1.17,
    "hop_missing_words": 1.42,
}
