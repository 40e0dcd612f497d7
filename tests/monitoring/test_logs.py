import json
import logging
import sys

from memstream.monitoring.logs import JsonFormatter, request_id

SECRET = "my PIN is 4242"


def line(logger, message, *arguments, error=None, **extra):
    record = logging.getLogger(logger).makeRecord(
        logger, logging.ERROR, "f.py", 7, message, arguments, error, extra=extra
    )
    return JsonFormatter().format(record)


def test_our_line_has_its_fields_and_the_request_id():
    token = request_id.set("r1")
    fields = json.loads(line("memstream.x", "took %d", 3, stage="salience"))
    request_id.reset(token)
    assert (
        fields.items()
        >= {"message": "took 3", "stage": "salience", "request_id": "r1", "level": "error"}.items()
    )


def test_another_librarys_arguments_are_left_out():
    assert json.loads(line("aiokafka", "cannot send %s", SECRET))["message"] == "cannot send %s"
    assert json.loads(line("aiokafka", f"cannot send {SECRET}"))["message"] == "f.py:7"


def test_an_exception_is_logged_by_type_and_place_without_its_text():
    try:
        raise RuntimeError(SECRET) from KeyError(SECRET)
    except RuntimeError:
        logged = line("memstream.x", "failed", error=sys.exc_info())
    assert SECRET not in logged
    assert [error["type"] for error in json.loads(logged)["errors"]] == ["RuntimeError", "KeyError"]
    assert __file__ in logged
