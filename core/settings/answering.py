from typing import Literal

from pydantic import Field

from memstream.core.settings.section import Section


class AnsweringSettings(Section):
    """Blocks, assistants and the master."""

    answerer: Literal["model", "evidence"] = Field(
        "model", description="What writes an answer. With `evidence` it is the best turn itself."
    )
    reader: str = Field("google/flan-t5-base", description="The Flan-T5 model of the small reader.")
    check_model: bool | None = Field(
        None,
        description="Have the small reader check a generative model's answers. Unset, it does, except with "
        "the api preset.",
    )
    min_confidence: float | None = Field(
        None,
        ge=0,
        le=1,
        description="The small reader abstains where its chance of being right is lower. Unset, 0.5 for a "
        "value that may have changed, and 0.15 for any other answer.",
    )
    assistants: bool | None = Field(
        None,
        description="Wake assistants for a thorough ask. Unset, they are woken unless they would be the cpu "
        "preset's own, in this process.",
    )
    assistant_model: str | None = Field(
        None, description="A causal model for KV mode: a Hugging Face name or a folder. Unset, the preset's."
    )
    block_tokens: int | None = Field(None, ge=64, description="Size of a block. Unset, the preset decides.")
    max_blocks: int | None = Field(
        None, ge=1, description="The most blocks that one ask wakes. Unset, the preset decides."
    )
    kv_device_bytes: int | None = Field(
        None, ge=0, description="GPU memory for KV caches. Unset, half of what the model leaves free."
    )
    kv_ram_bytes: int | None = Field(
        None, ge=0, description="RAM for KV caches. Unset, 256 MiB on a CPU and 8 GiB beside a GPU."
    )
    kv_disk_bytes: int = Field(8 * 2**30, ge=0, description="Disk for KV caches, under the data folder.")
