"""Marks a message with what it is about, so that a report can rank it and say it only once."""

from enum import IntEnum

from mfjax.errors import Message


class Topic(IntEnum):
    """What a reservation is about. The most serious comes first."""

    MISFIT = 0
    """The curve does not follow its data."""
    SIGN = 1
    """The data may have been read with a wrong sign."""
    PEAK = 2
    """The peak is an extrapolation."""
    DISAGREEMENT = 3
    """Two runs contradict each other."""
    OTHER = 4
    COLLAPSE = 5
    """The tire fails somewhere beyond its test."""


class Concern(Message):
    """A message with its topic and its channel."""

    topic: Topic
    channel: str


def concern(topic: Topic, channel: str, text: str) -> Concern:
    message = Concern(text)
    message.topic, message.channel = topic, channel
    return message  # type: ignore[return-value]
