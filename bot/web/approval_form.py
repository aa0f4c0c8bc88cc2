"""The form behind an email approver's link. Only a POST decides, since mail scanners open every link."""

from dataclasses import replace
from urllib.parse import parse_qsl

from aiohttp import web

from bot.actions import deciding
from bot.actions.desk import Desk, Refusal
from bot.mail import links, pages, requests
from bot.mail.pages import Case
from playbooks.access import Person
from playbooks.limits import KB, size_in_words
from store.subjects import HeldResult, Question

_HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; style-src {pages.STYLE_SOURCE}; img-src data:; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "X-Robots-Tag": "noindex, nofollow",
}
# A browser sends a line break as %0D%0A.
_MOST_GROWTH = 6


class ApprovalForm:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk

    def routes(self) -> list[web.RouteDef]:
        path = links.PATH + "{token:.*}"
        return [web.get(path, self._open), web.post(path, self._submit)]

    async def _open(self, request: web.Request) -> web.Response:
        case = await self._case(request)
        if not _is_open(case):
            return await self._standing(case)
        subject = case.approval.subject
        if isinstance(subject, HeldResult) and "edit" in request.query:
            return await self._form(case, subject.prose.text)
        return await self._form(case, None)

    async def _submit(self, request: web.Request) -> web.Response:
        case = await self._case(request)
        fields = await self._fields(request)
        typed = fields["text"].replace("\r\n", "\n") if "text" in fields else None
        try:
            await self._decide(case, fields.get("decision", ""), typed or "")
        except Refusal as refusal:
            case = await self._case(request)
            if _is_open(case):
                return await self._form(case, typed, str(refusal))
            used = case.address in (*case.approval.votes, case.approval.decided_by)
            return await self._standing(case, too_late=True, typed=None if used else typed)
        # Relative, so that it holds behind a proxy that adds a prefix.
        return web.Response(status=303, headers={**_HEADERS, "Location": request.match_info["token"]})

    async def _case(self, request: web.Request) -> Case:
        database = self._desk.database
        invitation = links.invitation_in(self._desk.vault, request.match_info["token"])
        found = await database.read(deciding.with_name, invitation.approval) if invitation else None
        if not (invitation and found and invitation.is_for(found[0])):
            raise web.HTTPNotFound
        approval, name = found
        if approval.state == "pending" and database.clock() >= approval.expires_at:  # its timer has yet to fire
            approval = replace(approval, state="expired")
        return Case(approval, name, invitation.address)

    async def _fields(self, request: web.Request) -> dict[str, str]:
        most = self._desk.limits.result_bytes
        try:
            body = await request.clone(client_max_size=_MOST_GROWTH * most + 64 * KB).read()
            return dict(parse_qsl(body.decode(errors="replace"), keep_blank_values=True, max_num_fields=10))
        except web.HTTPRequestEntityTooLarge:
            raise Refusal(f"That is past the limit of {size_in_words(most)}. Go back, and make it shorter.") from None
        except ValueError:
            return {}

    async def _decide(self, case: Case, decision: str, text: str) -> None:
        desk, person, number = self._desk, Person(case.address, case.address, outsider=True), case.approval.id
        subject = case.approval.subject
        if isinstance(subject, Question):
            offered: dict[str, str | int] = {f"choose:{index}": index for index in range(len(subject.choices))}
            if (reply := (offered or {"answer": text}).get(decision)) is not None:
                return await deciding.answer(desk, person, number, reply)
        elif decision == "approve":
            return await deciding.approve(desk, person, number)
        elif decision == "reject":
            return await deciding.reject(desk, person, number)
        elif decision == "edit":
            return await deciding.approve_edited(desk, person, number, text)
        raise Refusal("Nothing was decided. Press one of the buttons below.")

    async def _form(self, case: Case, typed: str | None, refusal: str | None = None) -> web.Response:
        asked = await requests.asking(self._desk.directory, case.name, case.approval, case.address)
        if typed is not None and isinstance(case.approval.subject, HeldResult):
            page = pages.editor(case, asked, typed, refusal)
        else:
            page = await pages.request(case, asked, typed, refusal)
        return _answer(422 if refusal else 200, page)

    async def _standing(self, case: Case, *, too_late: bool = False, typed: str | None = None) -> web.Response:
        title, detail = await requests.standing(self._desk.directory, case.approval, case.address)
        return _answer(409 if too_late else 200, pages.standing(case, title, detail, too_late=too_late, typed=typed))


def error_page(status: int, message: str) -> web.Response:
    if status == 404:
        detail = "Check that you opened all of it. If you did, its request is no longer kept."
        return _answer(status, pages.plain("This link does not work", detail))
    then = " Try again in a moment." if status == 503 else ""
    return _answer(status, pages.plain("That did not work", message + then))


def _is_open(case: Case) -> bool:
    return case.approval.state == "pending" and case.address not in case.approval.votes


def _answer(status: int, page: str) -> web.Response:
    body = page.encode(errors="replace")
    return web.Response(status=status, body=body, content_type="text/html", charset="utf-8", headers=_HEADERS)
