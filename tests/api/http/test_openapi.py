"""Generated requests, valid and not, against the server's own OpenAPI document."""

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import GenerationMode
from schemathesis.specs.openapi import checks

from tests.support.http import route_names

CHECKS = [checks.status_code_conformance, checks.content_type_conformance, checks.response_schema_conformance]
EXAMPLES = 15


@pytest.fixture(scope="module")
def schema(keyed):
    return schemathesis.openapi.from_url(f"{keyed}/openapi.json")


@pytest.mark.parametrize("path", [f"/v1/{name}" for name in route_names()])
def test_replies_match_the_document_and_none_is_a_crash(schema, rival, path):
    operation = schema[path]["POST"]
    valid, invalid = (operation.as_strategy(generation_mode=mode) for mode in GenerationMode)

    @settings(
        max_examples=EXAMPLES,
        derandomize=True,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(case=valid | invalid)
    def check(case):
        if isinstance(case.body, dict):
            case.body.pop("tenant", None)
            # A made-up receipt is waited for until the deadline.
            if {"after", "receipt"} & case.body.keys():
                case.body["timeout"] = 0.05
        response = case.call(headers={"Authorization": rival.headers["Authorization"]})
        assert response.status_code != 500, response.text
        case.validate_response(response, checks=CHECKS)

    check()
