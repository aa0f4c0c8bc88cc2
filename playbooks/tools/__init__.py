"""What a playbook can do. The runtime enforces the rules; a prompt only explains them."""

from types import MappingProxyType

from playbooks.tools.fetch import Fetch
from playbooks.tools.outcome import Fail, NothingToReport, Warn
from playbooks.tools.people import Approve, Ask
from playbooks.tools.tickets import CreateTicket, FollowUp
from playbooks.tools.tool import Tool

_ALL: tuple[type[Tool], ...] = (Fetch, Approve, Ask, CreateTicket, FollowUp, Warn, NothingToReport, Fail)
TOOLS = MappingProxyType({tool.name: tool for tool in _ALL})
