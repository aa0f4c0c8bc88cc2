"""What a tool is: its arguments, as fields; its description, as the docstring; and what it does."""

from abc import abstractmethod
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict

from playbooks.work import Work


class Tool(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=False, coerce_numbers_to_str=True, defer_build=True)

    name: ClassVar[str]

    @abstractmethod
    async def use(self, work: Work) -> Any:
        """It is called again when the run resumes, so all that it does outside goes through `work`."""
