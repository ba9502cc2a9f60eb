"""The one way to call a chat model: deadline, retries, records and probabilities."""

from gridabs.chat.calling import MAX_CHOICES, Chat
from gridabs.chat.calls import MODEL_FAULTS, Call, Fault
from gridabs.chat.journal import Journal, Memory, journaling
from gridabs.chat.replies import read_json, split_thinking

__all__ = [
    "MAX_CHOICES",
    "MODEL_FAULTS",
    "Call",
    "Chat",
    "Fault",
    "Journal",
    "Memory",
    "journaling",
    "read_json",
    "split_thinking",
]
