import subprocess
import sys
from typing import get_args

import pytest

from memstream.agents.models.language import ModelRole, Models
from memstream.core.errors import ConfigurationError
from memstream.core.settings import Settings
from tests.support.endpoint import Endpoint


def call(models, role):
    return models.get(role).complete([{"role": "user", "content": "Hi"}], max_tokens=5)


@pytest.fixture
def usual(monkeypatch):
    """The endpoint that OpenAI's own variables point to."""
    with Endpoint() as endpoint:
        monkeypatch.setenv("OPENAI_BASE_URL", endpoint.url)
        monkeypatch.setenv("OPENAI_API_KEY", "from-the-shell")
        yield endpoint


def test_the_default_preset_has_no_model_even_with_a_key_in_the_shell(usual):
    models = Models(Settings())
    assert [models.get(role) for role in get_args(ModelRole)] == [None] * 8


def test_the_gpu_preset_runs_in_process(usual):
    model = Models(Settings(preset="gpu")).get("extractor")
    assert (model.name, model.remote) == ("Qwen/Qwen3-4B", False)


def test_the_api_preset_reads_the_usual_variables(usual):
    assert call(Models(Settings(preset="api", models={"model": "m"})), "chat") == "ok"
    assert usual.requests[0].headers["authorization"] == "Bearer from-the-shell"


@pytest.mark.parametrize("preset", ["cpu", "api"])
def test_the_key_in_the_shell_is_not_sent_to_another_endpoint(usual, preset):
    with Endpoint() as other:
        call(Models(Settings(preset=preset, models=other.settings())), "chat")
    assert "from-the-shell" not in str(other.requests[0].headers)


def test_a_role_inherits_the_endpoint_and_its_key_never_goes_elsewhere():
    with Endpoint() as general, Endpoint() as other:
        roles = {"judge": {"model": "big"}, "chat": {"base_url": other.url}, "router": {"in_process": True}}
        models = Models(Settings(models=general.settings(api_key="general-key", **roles)))
        for role in ("extractor", "judge", "chat"):
            call(models, role)
    sent = [(request.body["model"], request.headers["authorization"]) for request in general.requests]
    assert sent == [("scripted", "Bearer general-key"), ("big", "Bearer general-key")]
    assert "general-key" not in str(other.requests[0].headers)
    assert not models.get("router").remote


def test_one_role_can_have_a_model_by_itself(monkeypatch):
    monkeypatch.setenv("MEMSTREAM_MODELS__CHAT__MODEL", "m")
    models = Models(Settings())
    assert (models.get("chat").name, models.get("extractor")) == ("m", None)


def test_an_endpoint_with_no_model_is_refused(usual):
    with pytest.raises(ConfigurationError, match=r"set models\.model"):
        Models(Settings(preset="api"))
    with pytest.raises(ConfigurationError, match=r"set models\.judge\.model"):
        Models(Settings(models={"judge": {"base_url": usual.url}}))


def test_choosing_models_imports_neither_openai_nor_torch():
    code = (
        "import sys; from memstream.agents.models.language import Models;"
        "from memstream.core.settings import Settings; Models(Settings(preset='gpu'));"
        "print({'openai', 'torch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
