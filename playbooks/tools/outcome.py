"""Tools that set a run's outcome. Silence is a call, never a marker in the text."""

from typing import Annotated

from pydantic import AfterValidator

from playbooks.tools.tool import Tool
from playbooks.work import Ends, Work
from store.runs import Outcome

_Brief = Annotated[str, AfterValidator(lambda text: text if len(text) <= 1000 else text[:999] + "…")]


class Warn(Tool):
    """Attach a warning that is delivered with your result, such as a source that you could not read."""

    name = "warn"
    text: _Brief

    async def use(self, work: Work) -> str:
        await work.once("tool", f"warn: {self.text}")
        work.warn(self.text)
        return "Noted."


class NothingToReport(Tool):
    """End the run quietly, because there is nothing worth telling anyone. Nothing is delivered."""

    name = "nothing_to_report"
    reason: _Brief = ""

    async def use(self, work: Work) -> None:
        await work.once("tool", f"nothing_to_report: {self.reason}")
        raise Ends(Outcome("clean", reason=self.reason or "There was nothing to report."))


class Fail(Tool):
    """End the run as failed, because the playbook cannot be carried out. Give a reason that its owner can act on."""

    name = "fail"
    reason: _Brief

    async def use(self, work: Work) -> None:
        await work.once("tool", f"fail: {self.reason}")
        raise Ends(Outcome("failed", reason=f"The playbook gave up: {self.reason}"))
