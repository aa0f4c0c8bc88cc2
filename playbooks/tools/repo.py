"""Tools for a run's repos. Which of them a run has follows from its `autonomy`, and none of them merges."""

from abc import abstractmethod
from dataclasses import asdict
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BaseModel, Field

from playbooks.repos import Checkout
from playbooks.tools.tool import Tool
from playbooks.work import Work
from playbooks.workshop.calls import Trouble
from playbooks.workshop.workshop import Item
from playbooks.workshop.worktree import Worktree
from store.prose import well_formed

_MOST_FILES, _MOST_MATCHES, _LONGEST_DIFF = 500, 200, 100_000

_Path = Annotated[str, Field(max_length=1000)]
_Content = Annotated[str, Field(max_length=1_000_000)]
_Title = Annotated[
    str, Field(max_length=2000, pattern=r"\S"), AfterValidator(lambda text: " ".join(well_formed(text).split())[:200])
]
_Which = Annotated[str | None, Field(description="Its name, if there are several.", max_length=300)]


class _RepoTool(Tool):
    edits: ClassVar[bool] = False

    async def use(self, work: Work) -> Any:
        try:
            if self.edits and (why := work.workshop.read_only_because):
                await work.once("tool", f"{self.name}: refused")
                raise Trouble(why)
            return await self.on(await work.workshop.open(getattr(self, "repo", None)), work)
        except Trouble as trouble:
            if not trouble.mistake:
                work.warn(f"`{self.name}` did not go through. {trouble}")
            return {"error": str(trouble)}

    @abstractmethod
    async def on(self, tree: Worktree, work: Work) -> Any: ...


class ListFiles(_RepoTool):
    """List the repo's files at or under `path`, or only those that match `glob`."""

    name = "list_files"
    path: _Path = ""
    glob: _Path | None = None
    repo: _Which = None

    async def on(self, tree: Worktree, work: Work) -> Any:
        files, total = await tree.look(
            f"list_files: {self.path}", lambda made: made.list(self.path, self.glob, _MOST_FILES)
        )
        return {"files": files, "total": total}


class ReadFile(_RepoTool):
    """Read a text file of the repo, from line `start`. Returns its `text`, and how many `lines` it has in all."""

    name = "read_file"
    path: _Path
    start: int = Field(1, ge=1, le=10**9)
    lines: int = Field(1000, ge=1, le=10**6)
    repo: _Which = None

    async def on(self, tree: Worktree, work: Work) -> Any:
        text, total = await tree.look(
            f"read_file: {self.path}", lambda made: made.read(self.path, self.start, self.lines)
        )
        return {"text": text, "lines": total}


class SearchFiles(_RepoTool):
    """Search the repo's files for a regular expression (RE2), line by line. Each match is `path:line:text`."""

    name = "search_files"
    pattern: Annotated[str, Field(min_length=1, max_length=1000)]
    path: _Path = ""
    repo: _Which = None

    async def on(self, tree: Worktree, work: Work) -> Any:
        found, more = await tree.look(
            f"search_files: {self.pattern}", lambda made: made.search(self.pattern, self.path, _MOST_MATCHES)
        )
        return {"matches": found, "more": more}


class _FileEdit(_RepoTool):
    edits = True
    path: _Path

    async def on(self, tree: Worktree, work: Work) -> Any:
        await tree.change(f"{self.name}: {self.path}", self.make)
        return "Done."

    @abstractmethod
    async def make(self, checkout: Checkout) -> None: ...


class WriteFile(_FileEdit):
    """Create a file of the repo, or replace all of it."""

    name = "write_file"
    text: _Content
    repo: _Which = None

    async def make(self, checkout: Checkout) -> None:
        await checkout.write(self.path, self.text)


class EditFile(_FileEdit):
    """Replace `old` with `new` in a file of the repo. `old` must occur exactly once."""

    name = "edit_file"
    old: _Content
    new: _Content
    repo: _Which = None

    async def make(self, checkout: Checkout) -> None:
        await checkout.replace(self.path, self.old, self.new)


class DeleteFile(_FileEdit):
    """Delete a file of the repo."""

    name = "delete_file"
    repo: _Which = None

    async def make(self, checkout: Checkout) -> None:
        await checkout.delete(self.path)


class ShowDiff(_RepoTool):
    """Show all the changes that have been made to the repo."""

    name = "show_diff"
    repo: _Which = None

    async def on(self, tree: Worktree, work: Work) -> Any:
        return await tree.look("show_diff", lambda made: made.diff(_LONGEST_DIFF))


class SetUp(_RepoTool):
    """Run the repo's set-up command, which alone has the network. What it changes in lock files is kept."""

    name = "set_up"
    edits = True
    repo: _Which = None

    async def on(self, tree: Worktree, work: Work) -> Any:
        return asdict(await tree.set_up())


class RunTests(_RepoTool):
    """Run the repo's test command, after its set-up if that has not been done. Returns the exit `code` and `output`."""

    name = "run_tests"
    repo: _Which = None

    async def on(self, tree: Worktree, work: Work) -> Any:
        which, ran = await tree.test(afresh=False)
        return {"command": which, **asdict(ran)}


class Commit(_RepoTool):
    """Commit the changes that you have made since the last commit."""

    name = "commit"
    edits = True
    message: _Title
    repo: _Which = None

    async def on(self, tree: Worktree, work: Work) -> Any:
        await work.workshop.commit(tree, self.message)
        return "Done."


class OpenPr(_RepoTool):
    """Push your changes and open a draft pull request, or update the one that is open. Returns its `url`."""

    name = "open_pr"
    edits = True
    title: _Title
    body: Annotated[str, Field(max_length=50_000)] = ""
    repo: _Which = None

    async def on(self, tree: Worktree, work: Work) -> Any:
        return {"url": await work.workshop.publish(tree, self.title, well_formed(self.body), reword=True)}


class _Ranked(BaseModel):
    title: _Title
    body: Annotated[str, Field(description="Where it is, why it matters and what would mend it.", max_length=10_000)]


class RankFindings(Tool):
    """Only for a step that asks for it: record your findings, the most important first."""

    name = "rank_findings"
    items: Annotated[list[_Ranked], Field(min_length=1, max_length=20)]

    async def use(self, work: Work) -> str:
        await work.once("tool", f"rank_findings: {self.items[0].title}")
        work.workshop.ranked = [Item(each.title, well_formed(each.body)) for each in self.items]
        return "Noted."


OBSERVING: tuple[type[Tool], ...] = (ListFiles, ReadFile, SearchFiles)
PROPOSING: tuple[type[Tool], ...] = (WriteFile, EditFile, DeleteFile, ShowDiff, SetUp, RunTests, Commit, OpenPr)
