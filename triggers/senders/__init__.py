"""The services that send webhooks: how each proves who it is, and how its retries are recognised. No I/O."""

from triggers.senders.catalogue import SENDERS, read, standard_headers
from triggers.senders.forged import Forged
from triggers.senders.passwords import bearer_matches
from triggers.senders.reading import Reading
from triggers.senders.sender import Sender

__all__ = ["SENDERS", "Forged", "Reading", "Sender", "bearer_matches", "read", "standard_headers"]
