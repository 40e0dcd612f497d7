import json
import lzma

import pytest
from typer.testing import CliRunner

from memstream import Memory
from memstream.cli.evaluate import evaluate
from memstream.cli.options import as_app
from memstream.core.errors import FolderInUse, InvalidInput
from memstream.evaluation import fitting, haystacks
from tests.support.endpoint import Endpoint

SAID = ["I bought a kayak.", "I keep bees.", "The roof leaks.", "I play the oboe."]
LOCOMO = {
    "sample_id": "talk",
    "conversation": {
        "session_1": [
            {"speaker": "Ivo", "dia_id": f"D1:{n}", "text": text} for n, text in enumerate(SAID, 1)
        ],
        "session_1_date_time": "1:56 pm on 8 May, 2024",
    },
    "qa": [
        {"question": "What does Ivo play?", "answer": "oboe", "category": 4, "evidence": ["D1:4"]},
        {"question": "Kayak and bees?", "answer": "both", "category": 1, "evidence": ["D1:1; D1:2"]},
        {"question": "What does Uma play?", "category": 5, "evidence": ["D1:3"]},
    ],
}
LONGMEMEVAL = {
    "question_id": "q1",
    "question_type": "single-session-user",
    "question": "What did I buy?",
    "answer": "A kayak",
    "question_date": "2024/07/01 (Mon) 10:00",
    "haystack_session_ids": ["s"],
    "answer_session_ids": ["s"],
    "haystack_dates": ["2024/06/15 (Sat) 08:00"],
    "haystack_sessions": [
        [{"role": "user", "content": text, "has_answer": "kayak" in text} for text in SAID]
    ],
}


@pytest.fixture
def run(tmp_path):
    def invoke(benchmark, items, *more):
        (tmp_path / "file.json").write_text(json.dumps(items))
        arguments = [benchmark, str(tmp_path / "file.json"), "--out", str(tmp_path / "run"), "--json", *more]
        result = CliRunner().invoke(as_app(evaluate), arguments, catch_exceptions=False)
        return {
            (row["system"], row["category"]): row["measures"] for row in json.loads(result.stdout)["rows"]
        }

    return invoke


def test_a_run_scores_each_system_and_resumes_where_it_was_cut(run, tmp_path):
    options = ["-k", "1", "--system", "fast", "--system", "bm25", "--system", "full", "--plot"]
    rows = run("locomo", [LOCOMO], *options)
    recalls = {system: rows[system, "all"]["recall"]["value"] for system in ("fast", "bm25", "full")}
    assert recalls == {"fast": 0.75, "bm25": 0.75, "full": 1}
    assert (tmp_path / "run/recall.png").read_bytes().startswith(b"\x89PNG")

    lines = tmp_path / "run/questions.jsonl"
    whole = lines.read_text()
    lines.write_text(whole[:-20])
    assert run("locomo", [LOCOMO], *options) == rows
    assert lines.read_text() == whole
    with pytest.raises(InvalidInput, match="differs in recall"):
        run("locomo", [LOCOMO], *options, "--set", "recall.sessions=false")


def test_a_run_does_not_measure_the_settings_of_a_process_that_shares_its_folder(run, tmp_path):
    with Memory.open(tmp_path / "data", share=True), pytest.raises(FolderInUse):
        run("locomo", [LOCOMO], "--data", str(tmp_path / "data"))


def test_longmemeval_writes_the_hypothesis_file_and_can_be_judged(run, tmp_path):
    with Endpoint({"correct": True}) as judge:
        settings = {
            f"models.judge.{name}": value for name, value in (("model", "j"), ("base_url", judge.url))
        }
        settings |= {"answering.answerer": "evidence", "answering.assistants": "false"}
        changes = [part for name, value in settings.items() for part in ("--set", f"{name}={value}")]
        rows = run("longmemeval", [LONGMEMEVAL], "--judge", *changes)
    assert rows["fast", "all"]["judged"]["value"] == rows["fast", "all"]["recall"]["value"] == 1
    assert rows["fast", "all"]["sessions"]["value"] == 1
    hypothesis = json.loads((tmp_path / "run/hypotheses-fast.jsonl").read_text())
    assert hypothesis.keys() == {"question_id", "hypothesis"}
    assert "kayak" in hypothesis["hypothesis"]
    assert hypothesis["hypothesis"] in judge.requests[0].last


def said(texts):
    return [
        {"id": str(n), "role": "user", "text": text, "said_at": f"2025-0{n + 1}-01T10:00:00Z"}
        for n, text in enumerate(texts)
    ]


def test_beam_is_scored_and_its_spaces_can_be_fitted_on(run, tmp_path, capsys):
    questions = [
        {"type": "information_extraction", "question": "What do I play?", "evidence": [3]},
        {"type": "abstention", "question": "What is my name?"},
    ]
    chats = [{"id": number, "turns": said(SAID), "questions": questions} for number in range(2)]
    rows = run("beam", chats, "-k", "1", "--data", str(tmp_path / "data"))
    assert rows["fast", "information_extraction"]["recall"]["value"] == 1
    fitting.main([f"beam={tmp_path / 'file.json'}"], [tmp_path / "data"])
    printed = capsys.readouterr().out
    assert printed.count("# Held out: beam at 10: 1.000 of 2 questions") == 2
    assert all(f"{table} = {{" in printed for table in ("FAST", "AMONG_PEOPLE", "THOROUGH"))


def test_a_lifes_constraint_counts_when_it_reaches_the_context_as_a_fact(run):
    question = {"kind": "request", "text": "dinner ideas?", "gold": ["0"], "asked_at": "2025-09-01T10:00Z"}
    life = {
        "id": "l",
        "turns": said(["I am allergic to peanuts.", "more dinner ideas?"]),
        "questions": [question],
    }
    measures = run("lives-questions", [life], "-k", "1")["fast", "request"]
    assert (measures["recall"]["value"], measures["in_context"]["value"]) == (0, 1)


def test_a_prefeval_user_has_a_preference_from_each_topic_among_unrelated_turns(tmp_path):
    sessions = [[{"role": "user", "content": f"Question {n}?"} for n in range(120)]]
    filler = tmp_path / "filler.json.xz"
    filler.write_bytes(
        lzma.compress(
            json.dumps([LONGMEMEVAL | {"haystack_sessions": sessions, "answer_session_ids": []}]).encode()
        )
    )
    topics = [
        {
            "topic": topic,
            "items": [{"preference": f"No {topic} {n}.", "question": "Ideas?"} for n in range(count)],
        }
        for topic, count in (("food", 2), ("film", 1))
    ]
    (path := tmp_path / "prefeval.json").write_text(json.dumps(topics))
    users = haystacks.load(path, "prefeval", filler=filler)
    assert [(len(user.turns), [q.evidence for q in user.questions]) for user in users] == [
        (102, [("food",), ("film",)]),
        (102, [("food",)]),
    ]
    with pytest.raises(InvalidInput, match="--filler"):
        haystacks.load(path, "prefeval")


def test_a_malformed_item_is_refused_by_name(run):
    with pytest.raises(InvalidInput, match=r"item 2: locomo broken: qa\.0\.question"):
        run("locomo", [LOCOMO, LOCOMO | {"sample_id": "broken", "qa": [{"category": 1}]}])


def test_each_stream_has_its_size_and_all_of_its_questions_paragraphs(tmp_path):
    items = [
        {
            "_id": f"h{n}",
            "question": "Which?",
            "supporting_facts": [[f"T{n}-0", 0]],
            "context": [[f"T{n}-{m}", ["Text."]] for m in range(3)],
        }
        for n in range(5)
    ]
    (path := tmp_path / "hotpot.json").write_text(json.dumps(items))
    streams = haystacks.load(path, "hotpotqa", stream=7)
    assert [len(stream.turns) for stream in streams] == [7, 7, 7]
    assert [len(q.evidence) for stream in streams for q in stream.questions] == [1] * 5
    with pytest.raises(InvalidInput, match="too few for a stream of 16"):
        haystacks.load(path, "hotpotqa", stream=16)
