import pytest

CLEAN = 'speaker,text,said_at\nIvo,"One, two",2024-06-15 08:00\nZoë,Three,2024-06-15 08:01\n'


@pytest.mark.parametrize(
    "content",
    [
        "speaker;text;said_at\nIvo;One, two;2024-06-15 08:00\nZoë;Three;2024-06-15 08:01\n",
        "sep=;\nspeaker;text;said_at\nIvo;One, two;2024-06-15 08:00\nZoë;Three;2024-06-15 08:01\n",
        "speaker|text|said_at\nIvo|One, two|2024-06-15 08:00\nZoë|Three|2024-06-15 08:01\n",
        CLEAN.replace("speaker,text,said_at", "AUTHOR, Message Text ,Sent At (UTC)"),
        "Chat export,,\nMessage,,\n,,\n" + CLEAN,
        CLEAN.replace("\n", "\n,,\n\n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("Zoë", "speaker,text,said_at\nZoë"),
        'Date,Time,From,Body\n15.06.2024,08:00,Ivo,"One, two"\n15.06.2024,08:01,Zoë,Three\n',
    ],
)
def test_table_as_people_save_it_gives_the_same_turns(read, content):
    clean = read("a.csv", CLEAN).turns
    found = read("a.csv", content)

    assert (found.turns, found.problems, found.notices) == (clean, [], [])


def test_cell_may_hold_lines_and_quotes_and_later_rows_keep_their_line_numbers(read):
    found = read("a.csv", 'speaker,text\nIvo,"one\n""two"""\nZoë,\n')

    assert found.texts == ['one\n"two"']
    assert found.problems[0].startswith("a.csv:4: text: is missing")


def test_open_quote_swallows_no_other_row(read):
    found = read("a.csv", 'speaker,text\nIvo,"one\nZoë,two\nIvo,three\n')

    assert found.texts == ["two", "three"]
    assert found.problems[0].startswith("a.csv:2: has a quote that is not closed")


def test_quote_in_plain_tsv_is_an_ordinary_character(read):
    assert read("a.tsv", 'speaker\ttext\nIvo\t"Dune" is long\n').texts == ['"Dune" is long']


def test_text_that_spills_over_its_column_is_refused_and_not_cut(read):
    found = read("a.csv", "speaker,text\nIvo,one, two\n")

    assert found.texts == []
    assert "quote text that holds the separator" in found.problems[0]


def test_columns_that_are_not_read_are_named(read):
    found = read("a.csv", "message,Reply\none,two\n")

    assert (found.texts, found.problems) == (["one"], [])
    assert found.notices == ["a.csv:1: note: these columns are not read: 'Reply'"]


def test_metadata_cell_is_json(read):
    assert read("a.csv", 'text,metadata\none,"{""app"": 3}"\n').turns[0].metadata == {"app": 3}


@pytest.mark.parametrize(("header", "cause"), [("who,what", "no header"), ("text,text", "twice")])
def test_unusable_header_is_refused(read, header, cause):
    assert cause in read("a.csv", f"{header}\nIvo,one\n").problems[0]


TICKETS = """Open tickets

ID;Customer;Description;Total;Zip;Date;Expires at
7;ivo;My paddle broke, again;12.5;0170;2024-06-15;2020-01-01
"""


def test_table_with_no_known_text_column_names_its_columns_and_the_option(read):
    (problem,) = read("a.csv", TICKETS).problems
    assert "line 3 has 'ID', 'Customer', 'Description'" in problem and "--column text=NAME" in problem


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", TICKETS),
        ("a.json", [{"Customer": "ivo", "Description": "My paddle broke, again", "body": "x"}]),
    ],
)
def test_option_names_the_column_of_a_field(read, name, content):
    found = read(name, content, columns={"text": "description", "space": "Customer"})
    assert (found.texts, found.spaces, found.problems) == (["My paddle broke, again"], ["ivo"], [])


def test_column_that_is_not_there_is_refused_and_its_rows_reach_no_shared_space(read):
    columns = {"text": "Description", "space": "Client"}

    assert "has no column 'Client'" in read("a.csv", TICKETS, columns=columns).problems[0]
    assert "Client: is missing" in read("a.json", [{"Description": "a"}], columns=columns).problems[0]


def test_record_is_kept_whole_and_its_columns_do_not_steer_it(read):
    (turn,) = read("tickets.csv", TICKETS, records=True).turns

    assert turn.text.startswith("ID: 7; Customer: ivo; Description: My paddle broke, again; Total: 12.5")
    assert (turn.id, turn.role, turn.said_at.day, turn.expires_at) == ("tickets:7", "tool", 15, None)
    assert (turn.metadata["Total"], turn.metadata["Zip"]) == (12.5, "0170")


def test_page_of_records_gives_each_and_an_order_keeps_its_lines(read):
    order = {"order_id": 7, "lines": [{"item": "paddle"}]}
    expected = ['order_id: 7; lines: [{"item": "paddle"}]']

    assert read("a.json", {"count": 1, "orders": [order]}, records=True).texts == expected
    assert read("a.json", [order], records=True).texts == expected


def test_tags_cell_is_a_list(read):
    found = read("a.csv", 'text,tags\none,"a, b"\ntwo,"[""a"", ""b""]"\n')
    assert [turn.metadata for turn in found.turns] == [{"tags": ["a", "b"]}] * 2
