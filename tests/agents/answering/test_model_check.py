"""A generative model's answers, checked by the real small reader."""

import re

import pytest

from memstream import Memory, Settings
from memstream.agents.answering.evidence import DraftAnswer, SourceTurn
from memstream.agents.answering.model_check import checked
from memstream.agents.recall.question import parse
from memstream.core.records import Turn
from memstream.core.results import Evidence, Mark
from memstream.core.time import utc_now
from tests.support.endpoint import Endpoint, error
from tests.support.generative import by_shape

SAID = {
    "01-06": "I live in Turku.",
    "02-10": "Our vet is Dr Amadi.",
    "03-03": "I bought a tent for $240 today.",
    "04-14": "I paid $65 for a camping stove yesterday.",
    "06-02": "I have moved to Porto.",
    "07-07": "The stairs were too much for my knees, so the ground floor it is.",
}


@pytest.fixture(scope="module")
def endpoint():
    with Endpoint(error(500)) as running:
        yield running


def opened(folder, endpoint, **answering):
    models = {"answerer": {name: endpoint.settings()[name] for name in ("model", "base_url")}}
    memory = Memory.open(
        folder,
        models=models | {"retries": 0, "cooldown_seconds": 0},
        answering={"assistants": False} | answering,
        ask_timeout=280,
    )
    turns = [
        {"text": text, "conversation": day, "said_at": f"2025-{day}T10:00Z"} for day, text in SAID.items()
    ]
    memory.add("me", turns)
    memory.flush("me")
    return memory


@pytest.fixture(scope="module")
def memory(tmp_path_factory, endpoint):
    with opened(tmp_path_factory.mktemp("data"), endpoint) as filled:
        yield filled


def ask(memory, endpoint, question, reply, citing=""):
    """The model gives `reply`, and cites the lines that hold `citing`."""

    def script(request):
        lines = [int(number) for number in re.findall(rf"^(\d+)\. .*{citing}", request.last, re.M)]
        return by_shape(WrittenAnswer={"answer": reply, "lines": lines})(request)

    endpoint.script = script
    return memory.ask("me", question, effort="fast", now="2025-09-15T12:00:00Z")


@pytest.mark.parametrize(
    ("question", "reply", "text"),
    [
        ("Where do I live?", "Turku", "Porto"),
        ("Who is our vet?", "Dr Lindqvist", "Dr Amadi"),
        ("Who is our vet?", None, "Dr Amadi"),
        ("How much did I spend on the tent and the stove in total?", "$295", "$305"),
    ],
)
def test_the_small_readers_sure_answer_stands_against_the_models(memory, endpoint, question, reply, text):
    answer = ask(memory, endpoint, question, reply)
    assert (answer.text, answer.partial) == (text, False)
    assert "small reader's" in answer.notes[-1]


def test_where_they_agree_the_model_words_the_answer(memory, endpoint):
    answer = ask(memory, endpoint, "Where do I live?", "You have lived in Porto since June.", "Porto")
    assert answer.text == "You have lived in Porto since June." and answer.confidence > 0.5


def test_the_model_answers_what_the_small_reader_cannot(memory, endpoint):
    answer = ask(
        memory, endpoint, "Should the lift matter to me, or the view?", "The lift, for your knees.", "knees"
    )
    assert (answer.text, answer.confidence) == ("The lift, for your knees.", None)


@pytest.mark.parametrize("reply", ["Volvo", "It is a blue Volvo.", "model 740"])
def test_a_value_that_no_cited_turn_holds_is_not_given(memory, endpoint, reply):
    answer = ask(memory, endpoint, "What car do I drive?", reply)
    assert (answer.abstained, answer.evidence) == (True, [])


def test_a_closed_value_is_not_given_though_the_reader_is_unsure():
    turn = Turn(id="old", text="I live in Turku, and I keep bees.", said_at=utc_now())
    mark = Mark(kind="superseded", text="I live in Turku")
    cited = [SourceTurn(turn=turn, evidence=Evidence.of(turn), told=turn.text, marks=(mark,))]
    assert checked(parse("Where do I live?", None), DraftAnswer("Turku", cited), None) is None
    assert checked(parse("Where did I live?", None), DraftAnswer("Turku", cited), None).text == "Turku"
    assert checked(parse("What do I keep?", None), DraftAnswer("bees", cited), None).text == "bees"


def test_when_the_model_fails_the_small_reader_answers(memory, endpoint):
    endpoint.script = error(500)
    answer = memory.ask("me", "Who is our vet?", effort="fast")
    assert (answer.text, answer.partial) == ("Dr Amadi", True)


@pytest.mark.parametrize("answering", [{"check_model": False}, {"reader": "no such reader"}])
def test_with_no_check_or_no_reader_the_models_answer_is_given(tmp_path, endpoint, answering):
    with opened(tmp_path, endpoint, **answering) as memory:
        assert ask(memory, endpoint, "Who is our vet?", "the tent", "tent").text == "the tent"


@pytest.mark.parametrize(
    ("preset", "chosen", "checks"), [("cpu", None, True), ("api", None, False), ("api", True, True)]
)
def test_the_api_preset_has_no_check_unless_it_is_asked_for(preset, chosen, checks):
    assert Settings.load(preset=preset, answering={"check_model": chosen}).checks_model is checks
