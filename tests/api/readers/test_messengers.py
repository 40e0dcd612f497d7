import pytest

from tests.support import exports
from tests.support.exports import TEXTS, telegram_message, zipped


def chat(*messages, id=5, type="private_group"):
    return {"name": "Paddlers", "type": type, "id": id, "messages": list(messages)}


def test_telegram_runs_are_joined_as_typed(read):
    runs = ["I am ", {"type": "bold", "text": "not"}, " allergic."]
    assert read("result.json", chat(telegram_message(1, runs))).said == [("Ivo", "I am not allergic.")]


def test_telegram_time_is_exact_and_in_the_exporters_offset(read):
    old = {key: value for key, value in telegram_message(2, "b").items() if key != "date_unixtime"}
    odd = telegram_message(3, "c", date="2024-01-01T00:00:00")
    found = read("result.json", chat(telegram_message(1, "a"), old, odd))

    assert found.times == ["2024-06-15T10:00:00+02:00", "2024-06-15T10:00:00", "2024-06-15T08:00:00+00:00"]


def test_telegram_photo_with_no_text_and_service_notice_are_left_out(read):
    photo = telegram_message(1, "", photo="photos/1.jpg")
    found = read("result.json", chat(photo, telegram_message(2, "", type="service", action="pin_message")))

    assert (found.texts, found.problems, len(found.skipped)) == ([], [], 2)


def test_telegram_forward_is_its_authors_and_a_deleted_account_keeps_its_id(read):
    messages = [telegram_message(1, "I live in Graz.", forwarded_from="Zoë"), telegram_message(2, "Hi", None)]
    assert read("result.json", chat(*messages)).said == [("Zoë", "I live in Graz."), ("user7", "Hi")]


def test_telegram_account_gives_every_chat_and_no_attachment(read):
    account = {
        "about": "Here is the data you requested.",
        "contacts": {"list": [{"first_name": "Zoë"}]},
        "chats": {"about": "", "list": [exports.telegram(), chat(), chat(telegram_message(1, "Hi"))]},
        "left_chats": {"list": [chat(telegram_message(1, "Bye"), id=6)]},
    }
    found = read("a.zip", zipped({"result.json": account, "chats/chat_01/files/list.txt": "Gloves"}))

    assert (found.texts, found.problems) == ([*TEXTS, "Hi", "Bye"], [])
    assert found.ids[2:] == ["7:3", "5:1", "6:1"]


def posted(second, text, user="U1", **more):
    return {"type": "message", "user": user, "ts": f"17184384{second:02}.000100", "text": text} | more


SLACK = {
    "users.json": [
        {"id": "U1", "name": "ivo", "tz": "Europe/Oslo", "profile": {"real_name": "Ivo Berg"}},
        {"id": "U2", "name": "zoe", "deleted": True, "profile": {"real_name": "", "display_name": "Zoë"}},
        {"id": "U3", "name": "tidebot", "is_bot": True},
    ],
    "channels.json": [{"id": "C1", "name": "trips"}],
    "integration_logs.json": [{"user_id": "U1", "change_type": "added"}],
    "trips/canvas_in_the_conversation.json": [{"id": "F1"}],
    "trips/2024-06-15.json": [
        posted(0, "<@U2> has joined the channel", "U2", subtype="channel_join"),
        posted(1, "<@U2> see <#C1|trips> &amp; <https://example.com|the map>, <!here>", thread_ts="1.1"),
        posted(2, "1 &lt; 2 &amp;amp; <https://example.com>", "U2", thread_ts="1.1"),
        posted(3, "", files=[{"name": "map.png"}]),
        posted(4, "Low tide", "U3"),
    ],
    "work/2024-06-15.json": [posted(1, "Hello", "U9")],
}


@pytest.mark.parametrize("packed", [False, True])
def test_slack_export_gives_names_and_messages_only(read, packed):
    for name, content in SLACK.items():
        read(f"export/{name}", content)
    found = read("export.zip", zipped(SLACK)) if packed else read("export")

    assert found.problems == []
    assert found.said == [
        ("Ivo Berg", "@Zoë see #trips & the map (https://example.com), @here"),
        ("Zoë", "1 < 2 &amp; https://example.com"),
        ("tidebot", "Low tide"),
        ("U9", "Hello"),
    ]
    assert [turn.role for turn in found.turns] == [None, None, "assistant", None]
    assert [turn.conversation for turn in found.turns] == ["trips", "trips", "trips", "work"]
    assert found.turns[1].metadata == {"thread": "1.1"}
    assert found.times[0] == "2024-06-15T10:00:01.000100+02:00"
    assert read("export/trips").turns == found.turns[:3]


def test_slack_list_of_members_that_is_cut_short_is_named_and_no_id_stands_for_a_name(read):
    found = read("export.zip", zipped(SLACK | {"users.json": '[{"id": "U1"'}))
    assert found.texts == [] and "users.json is not Slack's list of members" in found.problems[0]


@pytest.mark.parametrize(
    "header",
    [
        "15/06/2024, 20:05 - ",
        "6/15/24, 8:05\u202fPM - ",
        "15.06.24,\u00a020:05\u00a0-\u00a0",
        "15/6/24 8:05 p.\u00a0m. - ",
        "15.6.2024 klo 20.05 - ",
        "15-06-2024 20:05 - ",
        "2024/6/15 晚上8:05 - ",
        "2024. 6. 15. 오후 8:05 - ",
        "١٥\u200f/٦\u200f/٢٠٢٤، ٨:٠٥ م - ",
        "[15/06/2024, 20:05:00] ",
        "[6/15/24, 8:05:00\u202fPM] ",
        "[15.6.2024 klo 20.05.00] ",
        "[2024-06-15, 8:05:00 p.m.] ",
        "[20:05, 15/06/2024] ",
    ],
)
def test_whatsapp_export_gives_dated_turns_in_every_locale(read, header):
    found = read("chat.txt", f"{header}Ivo: To bring:\r\n\r\n- gloves: 2\r\n{header}+47 555 01 000: Yes\r\n")

    assert found.said == [("Ivo", "To bring:\n\n- gloves: 2"), ("+47 555 01 000", "Yes")]
    assert (set(found.times), found.problems) == ({"2024-06-15T20:05:00"}, [])


ANDROID = """\
15/06/2024, 20:00 - Messages and calls are end-to-end encrypted. Tap to learn more.
15/06/2024, 20:00 - Ivo changed the subject from "Trips: old" to "Trips"
15/06/2024, 20:01 - Ivo: <Media omitted>
15/06/2024, 20:01 - Ivo: <Medien ausgeschlossen>
15/06/2024, 20:01 - Ivo: This message was deleted
15/06/2024, 20:02 - Ivo: IMG-20240615-WA0001.jpg (Datei angehängt)
My kayak
15/06/2024, 20:03 - Zoë: Lovely <3 <This message was edited>
[15/06/2024, 09:00:00] Odo: pasted
"""
IPHONE = """\
[15/06/2024, 20:00:00] Trips: \u200eNachrichten und Anrufe sind Ende-zu-Ende-verschlüsselt.
\u200e[15/06/2024, 20:01:00] Ivo: \u200eBild weggelassen
\u200e[15/06/2024, 20:01:00] Ivo: \u200e<attached: 00000001-PHOTO.jpg>
\u200e[15/06/2024, 20:02:00] Ivo: My kayak \u200eimage omitted
[15/06/2024, 20:03:00] ~\u202fZoë: Lovely <3 \u200e<This message was edited>
15/06/2024, 09:00 - Odo: pasted
"""


@pytest.mark.parametrize("content", [ANDROID, IPHONE], ids=["android", "iphone"])
def test_whatsapp_notices_and_media_go_and_captions_stay(read, content):
    *export, pasted = content.splitlines()
    found = read("a.zip", zipped({"_chat.txt": "\n".join(export), "00000001-PHOTO.jpg": b"\xff"}))

    assert (found.said, found.problems) == ([("Ivo", "My kayak"), ("Zoë", "Lovely <3")], [])
    assert read("piped", "\n".join(export)).ids == found.ids
    assert read("a.txt", content).texts[-1].endswith(pasted)


def test_whatsapp_day_and_month_follow_the_file_or_the_option(read):
    first = "03/04/2024, 20:00 - Ivo: a\n"

    assert "--date-order" in read("a.txt", first).problems[0]
    assert read("a.txt", date_order="dmy").times == ["2024-04-03T20:00:00"]
    assert read("a.txt", first + "03/25/2024, 20:00 - Ivo: b\n").times[0] == "2024-03-04T20:00:00"


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (ANDROID, {"form": "text"}),
        ("[2024-06-15 20:00:00] INFO: started\n", {}),
        (f"My notes\n{ANDROID}", {}),
    ],
)
def test_text_that_only_resembles_a_chat_stays_a_document(read, content, options):
    assert [turn.kind for turn in read("a.txt", content, **options).turns] == ["document"]
