"""Files of a model, from a folder or the Hugging Face Hub."""

import json
from pathlib import Path
from typing import Any

from memstream.core.errors import ConfigurationError, Unavailable


def optional_file(model: str, name: str) -> Path | None:
    """The file's path, or None if the model has no such file. A cached answer makes no network call."""
    if Path(model).is_dir():
        path = Path(model, name)
        return path if path.is_file() else None

    import httpx
    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(model, name)
        if cached is not None:
            return Path(cached) if isinstance(cached, str) else None
        return Path(hf_hub_download(model, name))
    except errors.RemoteEntryNotFoundError:
        return None
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        raise ConfigurationError(f"{model!r} is neither a folder nor a model on Hugging Face") from None
    except (OSError, httpx.HTTPError) as error:
        raise Unavailable(f"cannot download {name} of {model!r}: {error}") from None


def model_file(model: str, name: str) -> Path:
    path = optional_file(model, name)
    if path is None:
        raise ConfigurationError(f"the model {model!r} has no file {name}")
    return path


def model_json(model: str, name: str) -> dict[str, Any]:
    """An optional configuration file, empty if the model has none."""
    path = optional_file(model, name)
    return dict(json.loads(path.read_text("utf-8"))) if path else {}
