"""Marks a message with what it is about, so that a report can rank it and say it only once."""

from enum import IntEnum

from mfjax.errors import Message


class Topic(IntEnum):
    """What a reservation is about. The most serious comes first."""

    MISFIT = 0
    """The curve does not follow its data."""
    SIGN = 1
    """The data may have been read with a wrong sign."""
    COLLAPSE = 2
    """The tire fails within its tested ranges."""
    LOAD = 3
    """The curve misses one of its loads, or the load is not known."""
    PEAK = 4
    """The peak is an extrapolation."""
    DISAGREEMENT = 5
    """Two runs contradict each other."""
    BEYOND = 6
    """The tire fails somewhere beyond its test."""
    OTHER = 7


class Concern(Message):
    """A message with its topic and its channel."""

    topic: Topic
    channel: str


def concern(topic: Topic, channel: str, text: str) -> Concern:
    message = Concern(text)
    message.topic, message.channel = topic, channel
    return message  # type: ignore[return-value]
