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
