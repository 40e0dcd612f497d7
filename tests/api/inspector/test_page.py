"""The inspector, in Chromium. The tests are one module so that they share a browser and a server."""

import re

import pytest
from playwright.sync_api import expect

from memstream.agents.consolidation.consolidator import Consolidator
from memstream.agents.models.embedder import Embedder
from memstream.agents.models.statements import judge
from memstream.agents.recall import weights
from memstream.core.ids import space_key
from tests.support.cluster import in_process_cluster
from tests.support.gate import Gate
from tests.support.http import serving

KEY = "inspector-0123456789"
MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script><u>&amp;</u>"
CHAT = b"speaker,text,said_at\nOla,I live in Bergen.,2024-01-01\nOla,I keep bees.,never\n"
RAW_ID = re.compile("[0-9a-f]{24}")


def said(text, month, **fields):
    return {"speaker": "Ivo", "text": text, "said_at": f"2024-{month:02}-01T10:00:00+02:00"} | fields


LIFE = [
    said("I live in Bergen.", 1, id="m1", said_at="2024-01-01T23:30:00-08:00", conversation="winter"),
    said("I have moved to Ghent.", 6, id="m2", conversation="summer"),
]


def fill(post, space, turns=LIFE, **tenant):
    post("add", space=space, turns=turns, **tenant)
    post("flush", space=space, **tenant)


@pytest.fixture(scope="module")
def life(post):
    """A space that no test changes."""
    fill(post, "life")
    return "life"


def click(page, name, within="body"):
    page.locator(within).get_by_role("button", name=name).first.click()


def inquire(page, button, question):
    page.get_by_role("searchbox", name="Question").fill(question)
    click(page, button, "#question-form")


def choose_file(page, name, content):
    with page.expect_file_chooser() as chooser:
        click(page, "Choose files…")
    chooser.value.set_files({"name": name, "mimeType": "application/octet-stream", "buffer": content})


def erase(page, button, turns, within="#detail"):
    click(page, button, within)
    click(page, f"Erase {turns} turn", "dialog")
    expect(page.locator("#notice")).to_contain_text(f"Erased {turns} turn")


# From an empty page to a memory


def test_empty_page_takes_a_typed_turn(visit):
    page = visit(tenant="typing")
    page.get_by_label("Into the space").fill("mine")
    page.get_by_label("Or type a turn").fill("I have a cat called Pilvi.")
    page.get_by_label("Said by").fill("Ola")
    click(page, "Remember")

    expect(page.get_by_label("Space", exact=True)).to_have_value("mine")
    expect(page.locator("#list .episode")).to_contain_text("Ola has a cat called Pilvi")


def test_empty_page_loads_the_demo(visit):
    page = visit(tenant="trying")
    click(page, "Load the demo")

    expect(page.locator("#notice")).to_contain_text("15 turns in “demo”: 15 added")
    expect(page.locator("#list .episode")).to_contain_text(["cello", "Porto", "Turku"])


def test_dropped_file_is_remembered_and_its_problems_are_named(post, visit):
    page = visit("dropped", tenant="dropping")
    expect(page.locator("#welcome")).to_contain_text("The space “dropped” is empty")
    script = """text => {
        const held = new DataTransfer();
        held.items.add(new File([text], "chat.csv"));
        return held;
    }"""
    page.dispatch_event("header", "drop", {"dataTransfer": page.evaluate_handle(script, CHAT.decode())})

    expect(page.locator("#notice")).to_contain_text("chat.csv: 1 turn in “dropped”: 1 added. 1 problem.")
    expect(page.locator("#notice li")).to_contain_text("chat.csv:3")
    expect(page.locator("#list")).to_contain_text("Bergen")
    assert post("status", tenant="dropping")["spaces"] == ["dropped"]


def test_file_is_read_with_the_options_that_its_problem_names(visit):
    page = visit(tenant="options")
    table = b"Gripe,said_at\nThe lift is broken.,03/04/2024\n"
    choose_file(page, "tickets.csv", table)
    expect(page.locator("#notice li")).to_contain_text("--column text=")
    page.get_by_text("File options", exact=True).click()
    page.get_by_label("The text is in the column").fill("Gripe")
    page.get_by_label("Dates are").select_option("day first")
    choose_file(page, "tickets.csv", table)

    expect(page.locator("#list .episode")).to_contain_text("3 Apr 2024")


def test_file_past_the_limit_is_not_sent(visit):
    page = visit(tenant="large")
    sent = []
    page.route("**/v1/ingest", lambda route: sent.append(route))
    choose_file(page, "large.txt", b"x" * 800_000)

    expect(page.locator("#notice")).to_contain_text(
        re.compile("0.8 MB it is over .* 0.747 MB.*memstream ingest")
    )
    assert sent == []


# Forgetting


def test_conversation_and_space_are_forgotten_after_a_look_at_what_will_go(post, visit):
    fill(post, "going", tenant="leaving")
    page = visit("going", tenant="leaving", open="turn", id="m1")
    click(page, "Forget the conversation…")
    expect(page.locator("dialog .card")).to_contain_text(["I live in Bergen.", "Ivo lives in Bergen."])
    click(page, "Cancel", "dialog")
    assert post("status", tenant="leaving")["turns"] == 2

    erase(page, "Forget the conversation…", 1)
    expect(page.locator("#notice")).to_contain_text("1 turn and 1 fact: the conversation “winter”")
    expect(page.locator("body")).not_to_contain_text("Bergen")
    erase(page, "Forget space…", 1, "header")
    expect(page.locator("#notice")).to_contain_text("the whole space “going”")
    expect(page.locator("#welcome")).to_contain_text("Add to a memory")
    assert post("status", tenant="leaving")["turns"] == 0


@pytest.mark.parametrize("status", ["current", "repeated"])
def test_fact_said_twice_is_announced_and_goes_with_both_turns(post, visit, status):
    space = f"twice-{status}"
    turns = [said("I live in Bergen.", 1), said("I keep bees.", 2), said("I still live in Bergen.", 3)]
    fill(post, space, turns)
    page = visit(space, tab="turns", question="Where does Ivo live?")
    click(page, "still live", "#list")
    click(page, "Forget…", "#detail")
    expect(page.locator("dialog")).to_contain_text("also said in 1 other turn, and will remain")
    click(page, "Cancel", "dialog")

    click(page, "Facts", "#tabs")
    page.locator(f"#list .fact.{status}", has_text="Bergen").click()
    expect(page.locator("#detail")).to_contain_text("Said in 2 turns")
    click(page, "Forget…", "#detail")
    expect(page.locator("dialog")).to_contain_text("This was said in 2 turns. All of them go")
    click(page, "Erase 2 turns")
    expect(page.locator("#notice")).to_contain_text(
        "2 turns and 2 facts, said by Ivo (1 Jan 2024 – 1 Mar 2024)"
    )
    expect(page.locator("body")).not_to_contain_text("Bergen")
    kept = str(post("export", space=space))
    assert "Bergen" not in kept and "bees" in kept


def test_erasure_that_has_begun_offers_no_cancel(post, visit):
    fill(post, "begun")
    page = visit("begun", open="turn", id="m1")
    click(page, "Forget…", "#detail")
    expect(page.get_by_role("button", name="Erase 1 turn")).to_be_visible()
    held = []

    def next_request():
        while not held:
            page.wait_for_timeout(20)  # lets Playwright run the route's handler
        return held.pop()

    page.route(re.compile("/v1/(forget|wait)$"), lambda route: held.append(route))
    click(page, "Erase 1 turn")
    expect(page.get_by_role("button", name="Cancel")).to_be_disabled()
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_be_visible()

    next_request().continue_()
    expect(page.locator("#notice")).to_contain_text("Erasing. It cannot be stopped")
    expect(page.get_by_role("button", name="Cancel")).to_have_count(0)
    next_request().abort()
    expect(page.locator("#notice")).to_contain_text("The erasure was accepted, but")
    page.unroute_all()
    click(page, "Check again")
    expect(page.locator("#notice")).to_contain_text("Erased 1 turn and 1 fact")


# The address


def test_reload_keeps_the_whole_view_and_back_undoes_each_step(post, visit, life):
    fill(post, life, [said("I keep bees.", 1), said("I play the oboe.", 2)], tenant="other")
    page = visit(life)
    expect(page.locator("#list")).to_contain_text("Ghent")
    page.get_by_label("Tenant").fill("other")
    click(page, "Open", "header")
    click(page, "2 turns", "#space-list")
    click(page, "Turns", "#tabs")
    page.get_by_label("Search", exact=True).fill("oboe")
    expect(page.locator("#list .turn")).to_have_count(1)
    click(page, "oboe", "#list")
    inquire(page, "Recall", "What does Ivo keep?")

    page.reload()
    expect(page.get_by_label("Tenant")).to_have_value("other")
    expect(page.get_by_label("Search", exact=True)).to_have_value("oboe")
    expect(page.locator("#list .turn")).to_contain_text(["oboe"])
    expect(page.locator("#detail .whole")).to_have_text("I play the oboe.")
    expect(page.locator("#results .turn").first).to_contain_text("bees")
    page.go_back()
    expect(page.locator("#results .turn")).to_have_count(0)
    page.go_back()
    expect(page.locator("#detail .whole")).to_have_count(0)
    page.go_back()
    expect(page.locator("#list .turn")).to_have_count(2)
    page.go_back()
    page.go_back()
    page.go_back()
    expect(page.locator("#list")).to_contain_text("Ghent")


def test_address_that_names_nothing_says_so(visit, life):
    page = visit(life, tab="constructor", show="toString", open="fact", id="gone")

    expect(page.locator("#list")).to_contain_text("Ghent")
    expect(page.locator("#detail")).to_contain_text("This is not in the space")


# Lists


def test_long_list_is_newest_first_is_filtered_and_keeps_its_place(post, visit):
    turns = [
        said(f"Note {number}.", 1 + number // 25, role="assistant", speaker="Eva" if number == 7 else "Ivo")
        for number in range(250)
    ]
    fill(post, "long", turns)
    page = visit("long", tab="turns")
    cards = page.locator("#list .turn")
    expect(cards.first).to_contain_text("Note 249.")
    click(page, "Show more")
    click(page, "Show more")
    expect(cards).to_have_count(250)

    click(page, "Note 30.", "#list")
    neighbour = cards.filter(has_text="Note 31.")
    place = neighbour.bounding_box()["y"]
    erase(page, "Forget…", 1)
    expect(cards).to_have_count(249)
    click(page, "Dismiss")
    assert neighbour.bounding_box()["y"] == pytest.approx(place, abs=2)

    page.get_by_label("Search", exact=True).fill("note 12")
    expect(cards.locator(".text")).to_have_text(["Note 12."])
    page.get_by_text("Filters", exact=True).click()
    click(page, "Clear filters")
    page.get_by_label("Until").fill("2024-01-01")
    expect(cards).to_have_count(25)
    page.get_by_label("Speaker").fill("Eva")
    expect(cards.locator(".text")).to_have_text(["Note 7."])


def test_scene_opens_to_its_episodes_and_those_to_their_turns(visit, life):
    page = visit(life)
    expect(page.locator("#list .episode")).to_contain_text(["Ghent", "1 Jan 2024, 23:30"])
    click(page, "Scenes", "#tabs")
    page.locator("#list .scene", has_text="Ghent").click()
    page.locator("#detail .episode", has_text="Ghent").click()

    expect(page.locator("#detail .turn")).to_contain_text("I have moved to Ghent.")


def test_counts_and_lists_follow_another_clients_write_and_show_the_backlog(post, visit, monkeypatch):
    fill(post, "live")
    page = visit("live", tab="turns")
    expect(page.locator("#counts")).to_contain_text("2 turns · 2 episodes · 1 current fact")
    with Gate(monkeypatch, Embedder, "embed", lambda _, texts: "Backfill" in str(texts)):
        post("add", space="live", turns=[said(f"Backfill {n}.{' ' * 8000}", 7) for n in range(3)])
        expect(page.locator("#health")).to_contain_text("Backlog: 3 turns not yet searchable.")

    expect(page.locator("#counts")).to_contain_text("5 turns")
    expect(page.locator("#list .turn").first).to_contain_text("Backfill 2.")


def test_parked_space_is_shown_among_the_spaces_and_on_its_own_page(post, visit, monkeypatch):
    step = Consolidator.step

    def failing(self, space, *arguments, **options):
        if space.key == space_key("parking", "stuck"):
            raise ValueError
        return step(self, space, *arguments, **options)

    monkeypatch.setattr(Consolidator, "step", failing)
    page = visit("stuck", tenant="parking")
    page.get_by_label("Or type a turn").fill("I keep bees.")
    click(page, "Remember")

    expect(page.locator("#notice")).to_contain_text(
        "The turn is kept in “stuck”, but its facts are yet to come"
    )
    expect(page.locator("#health")).to_contain_text(re.compile("This space is parked: .* ValueError"))
    page.get_by_label("Space", exact=True).select_option(label="All spaces")
    expect(page.locator("#space-list .card")).to_contain_text(re.compile("stuck1 turn.*last active.*parked"))


def test_name_has_a_page_with_all_that_was_said_about_it(post, visit):
    turns = [
        said("My sister Mirela lives in Ghent.", 1),
        said("I keep bees.", 2),
        said("Shall I remind you to call Mirela?", 3, speaker="Bot", role="assistant"),
    ]
    fill(post, "names", turns)
    page = visit("names", tab="facts")
    click(page, "Mirela", "#list")
    click(page, "Mirela", "#detail .names")

    expect(page.locator("#list h2")).to_have_text("Mirela")
    expect(page.locator("#list h4")).to_have_text(["1 Mar 2024", "1 Jan 2024"])
    expect(page.locator("#list .step .card")).to_contain_text(["remind you", "My sister", "Ivo's sister"])
    expect(page.locator("#list")).not_to_contain_text("bees")
    page.get_by_label("Name", exact=True).fill("bees")
    expect(page.locator("#list .step .card")).to_contain_text(["I keep bees.", "Ivo keeps bees."])
    click(page, "Names", "#tabs")
    expect(page.locator("#list section", has_text="Places")).to_contain_text("Ghent")


# Facts


def test_fact_shows_its_thread_and_why_names_facts_in_their_words(visit, life):
    page = visit(life, tab="profiles")
    click(page, "Bergen", ".profile")
    expect(page.locator("#detail .step")).to_contain_text(["superseded", "Ghent"])
    why = page.locator("#detail section", has_text="Why")
    expect(why).to_contain_text(re.compile("superseded by “Ivo .*Ghent"))
    click(page, "I live in Bergen.", "#detail")

    expect(why).to_contain_text(re.compile("“Ivo lives in Bergen.” is superseded by “Ivo .*Ghent"))
    expect(page.locator("#detail")).not_to_contain_text(RAW_ID)


@pytest.mark.parametrize(
    ("button", "verb", "status"),
    [("Confirm…", "Confirm the replacement", "superseded"), ("Reject…", "Keep both facts", "current")],
)
def test_possible_replacement_is_settled(post, visit, monkeypatch, button, verb, status):
    monkeypatch.setattr(judge, "SURE", 1.1)
    fill(post, button, [said("I drive a Civic.", 1), said("I drive an Outback now.", 2)])
    page = visit(button, tab="facts")
    page.get_by_label("Show").select_option(label="May be replaced")
    expect(page.locator("#list .fact")).to_have_count(1)
    click(page, "Civic", "#list")
    expect(page.locator(".doubt .fact")).to_contain_text(["Civic", "Outback"])
    click(page, button, "#detail")
    click(page, verb)

    expect(page.locator("#list")).to_contain_text("Nothing matches")
    expect(page.locator(".doubt")).to_have_count(0)
    assert [fact["status"] for fact in post("memories", space=button)["items"]] == [status, "current"]


def test_fact_is_corrected_and_retracted(post, visit):
    fill(post, "steer")
    page = visit("steer", tab="facts")
    click(page, "Ghent", "#list")

    click(page, "Correct…")
    page.get_by_label("Corrected text").fill(" ")
    click(page, "Save")
    expect(page.locator("#detail .error")).to_contain_text("text: is empty")
    page.get_by_label("Corrected text").fill("Ivo lives in Bruges.")
    click(page, "Save")
    expect(page.locator("#detail h2")).to_have_text("Ivo lives in Bruges.")
    assert "Bruges" in post("profile", space="steer")["profiles"][0]["traits"][0]["text"]

    click(page, "Retract…")
    click(page, "Retract the fact")
    expect(page.locator("#list .retracted")).to_contain_text("Bruges")


def test_fact_is_written_pinned_and_unpinned_and_leads_the_text_for_a_prompt(post, visit):
    fill(post, "pins")
    page = visit("pins", tab="facts", show="pinned")
    click(page, "Add…")
    page.get_by_label("Or type a turn").fill(f"Answer briefly {MARKUP}")
    page.get_by_label("Said by").fill("Ivo")
    page.get_by_label("Keep it as one fact").check()
    page.get_by_label("Pin it").check()
    click(page, "Remember")
    expect(page.locator("#list .fact .tag")).to_contain_text(["current", "pinned", "written"])

    click(page, "Profiles")
    page.get_by_text("As text for a system prompt").click()
    expect(page.locator(".prompt pre")).to_contain_text(f"Answer briefly {MARKUP}\n[2024-06-01 10:00, fact]")
    click(page, "Unpin…")
    click(page, "Unpin the fact")
    expect(page.locator("#detail")).to_contain_text("unpinned by the user")
    click(page, "Ghent", ".profile")
    expect(page.locator("#detail h2")).to_contain_text("Ghent")
    click(page, "Pin…")
    click(page, "Pin the fact")
    expect(page.locator("#detail")).to_contain_text("pinned by the user")
    assert [fact["pinned"] for fact in post("memories", space="pins")["items"]] == [False, True, False]


# Questions


def test_every_signal_is_explained_and_each_kind_has_its_own_colour(visit, life):
    page = visit(life, question="Who moved to Ghent?")
    best = page.locator(".hit").first
    best.get_by_text("Why it scored").click()

    expect(best.locator("li", has_text="It has the question's words")).to_contain_text("+0.")
    expect(page.locator(".hit", has_text="Bergen")).to_contain_text("no longer current")
    expect(page.locator(".timing .legend")).to_contain_text(" ms")
    kinds = page.evaluate("import('./inspector/signals.js').then(({ KINDS }) => Object.values(KINDS))")
    explained = {signal for kind in kinds for signal in kind}
    assert {*weights.FAST, *weights.THOROUGH} - {"first_search"} - explained == set()
    colours = best.locator(".legend i").evaluate_all(
        "all => all.map(i => getComputedStyle(i).backgroundColor)"
    )
    assert len(set(colours)) == len(colours) > 3


@pytest.mark.parametrize("question", ["Where is the spare key?", "How do I unlock my house?"])
def test_long_hit_shows_its_match(post, visit, question):
    filler = "The meeting ran long, and nobody took the minutes of it. " * 25
    text = f"{filler}The spare key to the front door is under the blue flowerpot. {filler}"
    fill(post, "long hit", [{"id": "notes", "kind": "document", "text": text}])

    expect(visit("long hit", question=question).locator(".hit .turn")).to_contain_text("blue flowerpot")


def test_abstaining_ask_shows_what_was_recalled(visit, life):
    page = visit(life)
    inquire(page, "Ask", "What is Ivo's dog called?")

    expect(page.locator(".answer.abstained")).to_contain_text("I don't know")
    expect(page.locator("#results")).to_contain_text("2 turns recalled, but no answer drawn from them")
    expect(page.locator(".hit")).to_have_count(2)


def test_thorough_ask_shows_what_the_assistants_read_and_quoted(post, visit):
    fill(post, "music", [said("It rained all day. I play the cello and the oboe.", 1)])
    page = visit("music")
    page.get_by_label("Effort").select_option("thorough")
    inquire(page, "Ask", "Which instruments does Ivo play?")

    expect(page.locator(".answer")).to_contain_text("Assistants read 1 block.", timeout=280_000)
    expect(page.locator(".hit mark")).to_have_text("I play the cello and the oboe.")


# Failures, screens and deployments


def test_markup_in_any_field_is_shown_as_text(post, visit):
    fields = dict.fromkeys(["id", "speaker", "conversation"], MARKUP) | {"metadata": {MARKUP: MARKUP}}
    document = {"kind": "document", "title": MARKUP, "text": MARKUP}
    fill(post, MARKUP, [fields | {"text": f"I work at Hive {MARKUP}"}, document])
    page = visit(MARKUP, question=MARKUP)

    for tab in ("Timeline", "Scenes", "Profiles", "Facts", "Names", "Turns"):
        click(page, tab, "#tabs")
        expect(page.locator("#list[aria-busy=false]")).to_contain_text(MARKUP)
    click(page, "I work at", "#list")
    expect(page.locator("#detail dl")).to_contain_text(MARKUP * 2)
    expect(page.locator("#results")).to_contain_text(MARKUP)
    click(page, "Forget the conversation…")
    expect(page.locator("dialog .card").first).to_contain_text(MARKUP)
    expect(page.locator("body img, body script, body u")).to_have_count(0)


def test_wrong_key_says_so_and_the_right_one_is_never_in_the_address(visit, tmp_path):
    with serving(tmp_path, {"keys": {"acme": KEY}}) as url:
        page = visit(at=url, tenant="rival")
        expect(page.get_by_role("alert")).to_have_text("This server needs an API key.")
        for key, advice in [
            ("not-the-key-0123456789", "The server does not know that API key."),
            (KEY, "That API key is not for the tenant “rival”"),
            ("ключ", "The server does not know that API key."),
        ]:
            page.get_by_label("API key").fill(key)
            click(page, "Open")
            expect(page.get_by_role("alert")).to_contain_text(advice)
            expect(page.locator("main")).to_have_text("", use_inner_text=True)
        page.get_by_label("API key").fill(KEY)
        page.get_by_label("Tenant").fill("")
        click(page, "Open")
        expect(page.locator("#welcome")).to_contain_text("Add to a memory")
        assert KEY not in page.url + page.evaluate("JSON.stringify([localStorage, sessionStorage])")

    expect(page.get_by_role("alert")).to_contain_text("The server does not answer")


@pytest.mark.parametrize(("status", "advice"), [(502, "can reach the server"), (200, "sign in")])
def test_proxys_page_is_named_as_such_and_the_page_recovers(visit, life, status, advice):
    page = visit(life)
    page.route(
        "**/v1/*", lambda route: route.fulfill(status=status, content_type="text/html", body="<h1>No</h1>")
    )
    page.reload()

    expect(page.get_by_role("alert")).to_contain_text(
        re.compile(f"a proxy, answered with HTTP {status}.*{advice}")
    )
    expect(page.locator("main")).to_have_text("", use_inner_text=True)
    page.unroute_all()
    expect(page.locator("#list")).to_contain_text("Ghent")
    expect(page.get_by_role("alert")).to_have_count(0)


@pytest.mark.parametrize("width", [1024, 390])
def test_page_fits_the_screen_and_works_by_keyboard(visit, life, width):
    page = visit(life, width=width, tab="facts", question="Where does Ivo live?")
    expect(page.locator(".hit")).to_have_count(2)
    tabs = [tab.bounding_box() for tab in page.locator("#tabs button").all()]
    panel = page.locator("#browse").bounding_box()

    assert len({tab["y"] for tab in tabs}) == 1
    assert tabs[-1]["x"] + tabs[-1]["width"] <= panel["x"] + panel["width"]
    assert page.locator("#question").bounding_box()["width"] > 300
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    card = page.locator("#list .fact").first
    card.press("Enter")
    expect(page.locator("#detail h2")).to_be_in_viewport()
    page.keyboard.press("Escape")
    expect(card).to_be_focused()


@pytest.mark.kafka
@pytest.mark.postgres
def test_file_is_added_asked_about_and_forgotten_in_front_of_a_cluster(
    visit, tmp_path, kafka_broker, postgres_url, milvus_uri
):
    with (
        in_process_cluster(kafka_broker, database_url=postgres_url, milvus_uri=milvus_uri) as cluster,
        serving(**cluster | {"data": tmp_path}) as url,
    ):
        page = visit(at=url)
        choose_file(page, "chat.csv", CHAT)
        expect(page.locator("#list .episode")).to_contain_text("Ola lives in Bergen")
        inquire(page, "Ask", "Where does Ola live?")
        expect(page.locator(".answer")).to_contain_text("Bergen")
        erase(page, "Forget space…", 1, "header")
        expect(page.locator("#notice")).to_contain_text("Kafka's last copy expires on")
        expect(page.locator("body")).not_to_contain_text("Bergen")
