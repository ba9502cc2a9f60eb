"""The one way to call a chat model: deadline, retries, records and probabilities."""

from gridabs.chat.calls import MODEL_FAULTS, Call, Fault
from gridabs.chat.client import MAX_CHOICES, Chat
from gridabs.chat.journal import Journal, Memory, journaling
from gridabs.chat.schemas import (
    MAX_TEXT,
    array_schema,
    below_schema,
    object_schema,
    read_json,
    split_thinking,
    text_schema,
)

__all__ = [
    "MAX_CHOICES",
    "MAX_TEXT",
    "MODEL_FAULTS",
    "Call",
    "Chat",
    "Fault",
    "Journal",
    "Memory",
    "array_schema",
    "below_schema",
    "journaling",
    "object_schema",
    "read_json",
    "split_thinking",
    "text_schema",
]
