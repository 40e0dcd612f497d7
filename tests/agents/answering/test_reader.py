"""The default preset's answers, from the real reader."""

import pytest

from memstream import Memory
from memstream.agents.models.t5.model import T5, Decoded
from tests.support.turns import turn

JUNE, JULY = "2025-06-02T18:40:00Z", "2025-07-20T10:00:00Z"
TALK = [
    turn("I live in Turku, and I work as a nurse.", id="turku", said_at="2025-01-01T09:00:00Z"),
    turn("I have moved to Porto.", id="porto"),
    turn("I enjoy jazz, and I have a grey cat called Pilvi.", id="cat"),
    turn("My brother Tomas drove the van.", id="van"),
    turn("I am allergic to sesame.", id="sesame", speaker="Bram"),
    turn("Ana works at the observatory.", id="told", speaker="Bram"),
    turn("I bought a secondhand cello yesterday. It cost 900 euros.", id="cello", said_at=JUNE),
    turn("I visited Ghent with an old friend.", id="ghent", said_at=JUNE),
    turn("I visited Quito for a conference.", id="quito", said_at=JULY),
]


@pytest.fixture(scope="module")
def memory(tmp_path_factory):
    with Memory.open(
        tmp_path_factory.mktemp("data"), answering={"assistants": False}, ask_timeout=280
    ) as opened:
        opened.add("ana", TALK)
        opened.flush("ana")
        yield opened


@pytest.mark.parametrize(
    ("question", "text", "cited"),
    [
        ("Where does Ana live?", "Porto", ["porto"]),
        ("What is Ana's cat called?", "Pilvi", ["cat"]),
        ("How much did the cello cost?", "900 euros", ["cello"]),
        ("When did Ana buy the cello?", "1 June 2025", ["cello"]),
        ("In which year did Ana buy the cello?", "2025", ["cello"]),
        ("Where does Ana work?", "observatory", ["told"]),
        ("What does Ana work as?", "nurse", ["turku"]),
        ("Does Ana have a cat?", "yes", ["cat"]),
    ],
)
def test_an_answer_is_short_and_cites_the_words_that_support_it(memory, question, text, cited):
    answer = memory.ask("ana", question)
    assert answer.text.removeprefix("at ").removeprefix("the ").removeprefix("a ") == text
    assert [item.turn_id for item in answer.evidence] == cited
    assert all(item.quote in item.text for item in answer.evidence)


def test_a_list_is_gathered_across_sessions_in_time_order(memory):
    answer = memory.ask("ana", "Which cities has Ana visited?")
    assert answer.text.endswith("Ghent, Quito")
    assert [item.turn_id for item in answer.evidence][-2:] == ["ghent", "quito"]


@pytest.mark.parametrize(
    "question",
    [
        "What is Ana allergic to?",
        "What is Ana's dog called?",
        "What did Ana's sister drive?",
        "What is Chidi allergic to?",
        "When did Ana get married?",
        "Is Ana married?",
        "What is the capital of France?",
    ],
)
def test_it_abstains_where_the_evidence_is_about_someone_or_something_else(memory, question):
    answer = memory.ask("ana", question)
    assert (answer.abstained, answer.evidence, answer.partial) == (True, [], False), answer.text


@pytest.mark.parametrize("reply", ["", "unanswerable", "Unanswerable"])
def test_a_refusal_is_never_given_as_the_answer(memory, monkeypatch, reply):
    monkeypatch.setattr(T5, "complete", lambda *_: [Decoded(reply, logprob=0, tokens=1, refusal=0)])
    answer = memory.ask("ana", "Where does Ana live?")
    assert (answer.abstained, answer.partial) == (True, False)


def test_a_talk_among_people_is_read_together_though_one_of_them_has_all_the_best_turns(memory):
    said = ["How was the lake?", "We swam, grilled fish and watched the stars at the lake."]
    receipt = memory.add("talk", [turn(said[0], speaker="Bram"), turn(said[1])])
    answer = memory.ask("talk", "What did Ana do at the lake?", after=receipt, k=1)
    assert "swam" in answer.text and "stars" in answer.text


def test_as_of_gives_the_answer_of_that_time(memory):
    assert memory.ask("ana", "Where does Ana live?", as_of="2025-02-01T00:00:00Z").text == "Turku"


def test_a_correction_is_the_answer_and_a_retraction_leaves_none(memory):
    memory.add("steered", [turn("I live in Turku.")])
    memory.flush("steered")
    corrected = memory.correct("steered", memory.memories("steered").items[0].id, "Ana lives in Tartu.")
    assert memory.ask("steered", "Where does Ana live?").text == "Tartu"
    for fact in (corrected, memory.memories("steered").items[0]):
        memory.retract("steered", fact.id)
    assert memory.ask("steered", "Where does Ana live?").abstained


def test_the_middle_of_a_long_turn_is_read(memory):
    filler = "The harbour was calm and nothing much happened. " * 35
    receipt = memory.add("long", [turn(f"{filler}My boat is called Wren. {filler}")])
    assert memory.ask("long", "What is Ana's boat called?", after=receipt).text == "Wren"


def test_a_script_that_the_reader_cannot_spell_gets_the_evidence_itself(memory):
    receipt = memory.add("zh", [turn("我的猫叫豆腐脑。"), turn("今天下雨了。")])
    assert memory.ask("zh", "我的猫叫什么？", after=receipt).text == "我的猫叫豆腐脑。"


def test_a_question_about_both_is_asked_of_each_document(memory):
    places = {"Lake Orvel": "Norway", "Lake Tamsa": "Chile", "Lake Brenn": "Norway"}
    memory.add(
        "lakes",
        [
            {"kind": "document", "title": lake, "text": f"{lake} is a lake in {land}."}
            for lake, land in places.items()
        ],
    )
    memory.flush("lakes")
    assert memory.ask("lakes", "Are both Lake Orvel and Lake Tamsa in Norway?").text == "no"
    assert memory.ask("lakes", "Are Lake Orvel and Lake Brenn both in Norway?").text == "yes"


def test_among_several_people_a_named_day_chooses_the_turn(memory):
    assert memory.ask("ana", "Where did Ana go on 20 July 2025?").text.endswith("Quito")


def test_a_reply_that_only_repeats_the_question_is_no_answer(memory, monkeypatch):
    monkeypatch.setattr(T5, "complete", lambda _, prompts, *__: [Decoded("cat", -0.1, 1, 0.0)] * len(prompts))
    assert memory.ask("ana", "What is Ana's cat called?").abstained
