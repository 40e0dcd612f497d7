"""One user's chats with an assistant: choosing among values, and what is worked out by rule."""

import pytest

from memstream import Memory

NOW = "2025-09-15T12:00:00Z"
SAID = {
    "passport_sent": ("01-06", "Posted my passport application today. Is there a tracker?"),
    "vet": ("01-10", "Our vet is Dr Amadi. How often does a rabbit need its teeth checked?"),
    "tent": ("01-20", "I bought a tent for $240 today. How do I dry it?"),
    "plan": ("02-01", "Our broadband plan is Basic 50. Why does it drop at night?"),
    "passport_came": ("02-17", "My new passport arrived today! Where do I sign it?"),
    "stove": ("03-03", "I paid $65 for a camping stove yesterday. Which gas does it take?"),
    "regatta_1": ("03-10", "I sailed in a regatta on Saturday and came last. How do I start better?"),
    "shrimp": ("04-01", "No shrimp for me, ever. Suggest a paella recipe."),
    "plan_changed": ("04-14", "We switched our broadband plan from Basic 50 to Fibre Max today."),
    "regatta_2": ("05-19", "Sailed another regatta yesterday. My hands are raw, any advice?"),
    "stamps": ("06-02", "I have collected 12 stamps from Iceland so far."),
    "regatta_3": ("07-07", "I sailed in the harbour regatta today, in no wind at all."),
    "regatta_planned": ("07-21", "I am thinking of entering a regatta next year. What does a licence cost?"),
    "stamps_more": ("08-04", "I have now collected 19 stamps from Iceland."),
    "piano": ("09-01", "The tuner came to tune my piano today. Where should it stand?"),
}


@pytest.fixture(scope="module")
def memory(tmp_path_factory):
    turns = [
        {"id": name, "role": "user", "conversation": name, "text": text, "said_at": f"2025-{day}T10:00:00Z"}
        for name, (day, text) in SAID.items()
    ]
    with Memory.open(tmp_path_factory.mktemp("data"), ask_timeout=280) as opened:
        opened.add("me", turns)
        opened.flush("me")
        yield opened


def ask(memory, question, **options):
    answer = memory.ask("me", question, **{"now": NOW} | options)
    return answer, [item.turn_id for item in answer.evidence]


@pytest.mark.parametrize(
    ("question", "text", "cited"),
    [
        ("Which broadband plan are we on?", "Fibre Max", ["plan_changed"]),
        ("Could you tell me who our vet is?", "Dr Amadi", ["vet"]),
        ("How many stamps from Iceland have I collected?", "19", ["stamps_more"]),
        ("How many stamps have I collected in total?", "19", ["stamps_more"]),
        ("How many regattas have I sailed in?", "3", ["regatta_1", "regatta_2", "regatta_3"]),
        ("How many regattas did I sail in May?", "1", ["regatta_2"]),
        ("What did the tent and the stove cost in total?", "$305", ["tent", "stove"]),
        ("How much more did I pay for the tent than for the stove?", "$175", ["tent", "stove"]),
        ("How many weeks did my passport take?", "6 weeks", ["passport_sent", "passport_came"]),
        ("How many days were there between buying the tent and the stove?", "41 days", ["tent", "stove"]),
        ("How many weeks ago was my piano tuned?", "2 weeks ago", ["piano"]),
        ("Which did I buy first, the stove or the tent?", "the tent", ["tent", "stove"]),
        ("Which did I buy more recently, the stove or the tent?", "the stove", ["tent", "stove"]),
        ("Did I buy the stove before or after the tent?", "after", ["tent", "stove"]),
        (
            "Put these in order: tuning the piano, buying the tent and buying the stove.",
            "buying the tent, then buying the stove, then tuning the piano",
            ["tent", "stove", "piano"],
        ),
        ("can i eat shrimp?", "no", ["shrimp"]),
    ],
)
def test_an_answer_cites_every_turn_that_it_used_and_gives_its_confidence(memory, question, text, cited):
    answer, turns = ask(memory, question)
    assert (answer.text, turns) == (text, cited)
    assert 0 < answer.confidence < 1


@pytest.mark.parametrize(
    ("first", "then", "question", "value"),
    [
        ("we use Sequelize as our ORM", "we dropped Sequelize and moved to Drizzle", "ORM", "Drizzle"),
        ("we use Jenkins as our CI", "we ditched Jenkins and switched to Buildkite", "CI", "Buildkite"),
        ("we use Trello as our tracker", "we dropped Trello for Linear", "tracker", "Linear"),
    ],
)
def test_what_was_given_up_is_not_the_answer(memory, first, then, question, value):
    said = {"2025-02-02T10:00:00Z": f"{first}, any tips?", "2025-04-11T10:00:00Z": f"{then}. how do i start"}
    memory.add(value, [{"text": text, "conversation": day, "said_at": day} for day, text in said.items()])
    memory.flush(value)
    assert memory.ask(value, f"what {question} do we use?", now=NOW).text.endswith(value)


def test_the_previous_value_is_the_one_that_was_replaced(memory):
    assert ask(memory, "Which broadband plan did we have before this one?")[0].text == "Basic 50"


@pytest.mark.parametrize(
    "question",
    [
        "How much did I pay for the tent and the kayak in total?",
        "Which did I buy first, the tent or the kayak?",
        "How many days passed between buying the tent and adopting a parrot?",
        "What is my shoe size?",
    ],
)
def test_nothing_is_worked_out_from_a_part_that_was_never_told(memory, question):
    answer, turns = ask(memory, question)
    assert (answer.abstained, turns) == (True, []), answer.text


def test_the_same_words_on_other_days_count_again(memory):
    days = [f"2025-0{month}-05T10:00:00Z" for month in (3, 5, 8)]
    memory.add(
        "donor", [{"text": "I gave blood today.", "conversation": day, "said_at": day} for day in days]
    )
    memory.flush("donor")
    assert memory.ask("donor", "How many times have I given blood?", now=NOW).text == "3"


def test_further_searches_keep_to_the_callers_filters(memory):
    question = "How many regattas have I sailed in?"
    assert ask(memory, question, exclude=["regatta_2"])[1] == ["regatta_1", "regatta_3"]
    assert ask(memory, question, as_of="2025-06-01T00:00:00Z")[1] == ["regatta_1", "regatta_2"]


def test_an_answer_below_the_least_confidence_is_held_back(open_memory):
    memory = open_memory(answering={"min_confidence": 1}, ask_timeout=280)
    receipt = memory.add("me", [{"role": "user", "text": "Our vet is Dr Amadi."}])
    answer, turns = ask(memory, "Who is our vet?", after=receipt)
    assert (answer.abstained, answer.text, turns) == (True, "I don't know.", [])
    assert 0.5 < answer.confidence < 1 and "answering.min_confidence" in answer.notes[-1]


def test_a_new_value_in_none_of_the_questions_words_is_found(memory):
    said = {
        "01-09": "My laptop is a Dell XPS. Why is the fan so loud?",
        "03-12": "What goes well with leeks?",
        "06-20": "Work swapped it for a MacBook Pro, where is the delete key on this thing?",
    }
    turns = [
        {"text": text, "conversation": day, "said_at": f"2025-{day}T10:00Z"} for day, text in said.items()
    ]
    memory.add("oblique", turns)
    memory.flush("oblique")
    assert "MacBook" in memory.ask("oblique", "What laptop do I have?", now=NOW).text


def test_the_end_of_something_may_be_told_in_other_words(memory):
    said = {
        "03-03": "The builders started on the loft conversion today.",
        "03-31": "They packed up and left today, all finished.",
        "05-10": "What goes well with leeks?",
    }
    turns = [
        {"text": text, "conversation": day, "said_at": f"2025-{day}T10:00Z"} for day, text in said.items()
    ]
    memory.add("loft", turns)
    memory.flush("loft")
    assert memory.ask("loft", "How many weeks did the loft conversion take?", now=NOW).text == "4 weeks"


def told(memory, space, said):
    turns = [
        {"id": d, "text": t, "conversation": d, "said_at": f"2025-{d}T10:00:00Z"} for d, t in said.items()
    ]
    memory.add(space, turns)
    memory.flush(space)
    return lambda question: memory.ask(space, question, now=NOW)


def test_a_habit_keeps_its_weekday_and_an_event_gets_its_date(memory):
    answer = told(
        memory,
        "days",
        {"03-05": "Choir practice has moved to Monday for good.", "06-04": "I saw the dentist on Monday."},
    )
    assert answer("Which day is choir practice?").text == "Monday"
    assert answer("When did I see the dentist?").text == "2 June 2025"


def test_what_came_before_a_named_value_is_not_that_value(memory):
    answer = told(
        memory,
        "printers",
        {
            "02-01": "Inkwell prints all our menus. How do I send them a file with bleed?",
            "06-01": "Fired the printer. Quire Printers print all our menus as of this week.",
        },
    )
    assert answer("Who was our printer before Quire?").text == "Inkwell"


def test_a_pasted_we_does_not_answer_for_us(memory):
    answer = told(
        memory,
        "pasted",
        {
            "02-01": "Our warehouse is in Leeds. How do I work out the postage?",
            "06-01": 'A supplier writes: "We have moved our warehouse to Derby." Reply politely.',
        },
    )
    assert answer("Where is our warehouse?").text == "Leeds"


def test_a_question_that_names_a_time_is_answered_from_that_time(memory):
    answer = told(
        memory,
        "baking",
        {
            "03-08": "I baked a rye loaf today.",
            "05-17": "I baked a plum tart today.",
            "08-02": "I baked scones today.",
        },
    )
    assert "plum tart" in answer("What did I bake on 17 May?").text
    assert "rye loaf" in answer("What did I bake in March?").text


def test_a_stated_number_is_found_before_either_noun(memory):
    answer = told(memory, "jars", {"08-02": "The honey is in. I filled 14 jars this morning, a record."})
    assert answer("How many jars of honey did I fill?").text == "14"


def test_how_often_is_not_answered_by_counting_turns(memory):
    assert ask(memory, "How many times a month do I sail in a regatta?")[0].abstained


def test_asked_for_advice_it_quotes_what_bears_on_it_and_picks_out_no_value(memory):
    answer, turns = ask(memory, "Any tips for my next regatta?")
    assert answer.text.startswith("You said: “") and "came last" in answer.text
    assert set(turns) <= {name for name in SAID if name.startswith("regatta")}
    assert (answer.abstained, answer.confidence) == (False, None)
