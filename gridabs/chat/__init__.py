"""The one way to call a chat model: deadline, retries, records and probabilities."""

from gridabs.chat.backends.base import Backend, Connection
from gridabs.chat.backends.names import register_backend
from gridabs.chat.calls import Call, Request
from gridabs.chat.client import MAX_CHOICES, Chat
from gridabs.chat.faults import MODEL_FAULTS, Fault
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
    "Backend",
    "Call",
    "Chat",
    "Connection",
    "Fault",
    "Journal",
    "Memory",
    "Request",
    "array_schema",
    "below_schema",
    "journaling",
    "object_schema",
    "read_json",
    "register_backend",
    "split_thinking",
    "text_schema",
]
