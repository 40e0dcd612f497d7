"""What one call or record may hold. Input past a limit is refused before any work is done."""

MAX_TEXT_BYTES = 500_000
MAX_FACT_CHARS = 4_000
MAX_RECORD_BYTES = 1_000_000  # under Kafka's default message size
MAX_BATCH_TURNS = 100_000
MAX_NAME_CHARS = 256
MAX_METADATA_BYTES = 65_536
MAX_METADATA_DEPTH = 16
MAX_QUESTION_CHARS = 100_000
MAX_K = 1_000
MAX_IDS = 10_000
MAX_SPACES = 16  # in one recall
MAX_PAGE = 1_000
MAX_TIMEOUT_SECONDS = 86_400
