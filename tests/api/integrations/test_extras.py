import importlib
import sys

import pytest

from memstream import MissingExtra
from memstream.core import errors


@pytest.mark.parametrize("extra", ["langgraph", "openai-agents"])
def test_a_missing_extra_is_named(extra, monkeypatch):
    module = f"memstream.integrations.{extra.replace('-', '_')}"
    monkeypatch.setitem(errors._EXTRA_MODULES, extra, ("a_package_that_is_not_installed",))
    monkeypatch.delitem(sys.modules, module, raising=False)
    with pytest.raises(MissingExtra, match=f"needs the '{extra}' extra"):
        importlib.import_module(module)
