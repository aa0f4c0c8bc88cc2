"""A conversation with a model, one turn at a time, through pydantic-ai."""

import json
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from inspect import cleandoc
from typing import TYPE_CHECKING, Any, TypeVar

import httpx2
import pydantic_ai
from pydantic import BaseModel, ValidationError
from pydantic_ai import exceptions
from pydantic_ai.direct import model_request
from pydantic_ai.messages import (
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    TextPart,
    ToolReturnPart,
)
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.tools import GenerateToolJsonSchema, ToolDefinition

from playbooks.connections import guarded, prices
from playbooks.connections.accounts import ModelAccount
from playbooks.connections.hosts import PrivateHosts
from playbooks.connections.models import ModelFailed
from playbooks.connections.prices import CHARACTERS_A_TOKEN
from playbooks.connections.reported import limit_in
from store.prose import well_formed
from store.usage import Limit

if TYPE_CHECKING:
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel

pydantic_ai.BANNER_ENABLED = False  # it would look for a newer version over the network

Form = TypeVar("Form", bound=BaseModel)

_SECONDS = 600
_UNLIMITED = httpx2.Limits(max_connections=None)  # the pool of agents is the bound
# Local servers take any word as their key, and such a word may be part of an answer.
_SHORTEST_KEY = 12
_PASSING = (
    exceptions.ModelRateLimitError,
    exceptions.ModelUnavailableError,
    exceptions.ModelServerError,
    exceptions.ModelConnectionError,
)


@dataclass(frozen=True, slots=True)
class Call:
    id: str
    tool: str
    arguments: str


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    calls: list[Call]
    finish_reason: str | None

    def filled_in(self, form: type[Form]) -> Form | None:
        try:
            return form.model_validate_json(self.calls[0].arguments if self.calls else self.text)
        except ValidationError:
            return None


class Chat:
    def __init__(self, account: ModelAccount, private_hosts: PrivateHosts) -> None:
        self.account = account
        self.reported: Limit | None = None
        """With its provider's latest answer."""
        self.model = _connect(account, private_hosts, self._note_limit)
        prices.of_tokens(account, 1, 1)  # loads their table while this is still off the event loop
        self.model.client.max_retries = 0  # the agent backs off itself, and can say why it is waiting

    async def close(self) -> None:
        await self.model.client.close()

    async def _note_limit(self, response: httpx2.Response) -> None:
        self.reported = limit_in(response.headers)

    def begin(
        self,
        instructions: str,
        messages: Sequence[str],
        tools: Mapping[str, type[BaseModel]],
        foreign: Iterable[Mapping[str, Any]],
    ) -> "Conversation":
        """Each of the `foreign` tools has a `name`, a `description` and a `schema`."""
        offered = [_offered(name, tool) for name, tool in tools.items()] + [
            # Strict mode takes only some schemas, and these are not ours.
            ToolDefinition(
                name=tool["name"],
                description=tool["description"],
                parameters_json_schema=_portable(tool["schema"]),
                strict=False,
            )
            for tool in foreign
        ]
        return Conversation(self, instructions, messages, ModelRequestParameters(function_tools=offered))

    def begin_form(self, instructions: str, prompt: str, form: type[BaseModel]) -> "Conversation":
        """For one structured answer, with no tools."""
        parameters = ModelRequestParameters(
            output_mode="tool", output_tools=[replace(_offered("answer", form), kind="output")], allow_text_output=False
        )
        return Conversation(self, instructions, [prompt], parameters)


class Conversation:
    def __init__(
        self, chat: Chat, instructions: str, messages: Sequence[str], parameters: ModelRequestParameters
    ) -> None:
        """`messages` is what was said and answered before, in turn, and last what is said now."""
        self._chat, self._instructions, self._parameters = chat, instructions, parameters
        self._messages: list[ModelMessage] = [
            ModelResponse([TextPart(text)])
            if index % 2
            else ModelRequest.user_text_prompt(text, instructions=instructions)
            for index, text in enumerate(messages)
        ]

    async def request(self) -> dict[str, Any]:
        """The model's next turn, in a form for the journal. It joins the conversation through `hear`."""
        try:
            response = await model_request(self._chat.model, self._messages, model_request_parameters=self._parameters)
        except Exception as error:  # an answer that is not in the protocol can raise anything
            raise self._failure(error) from None
        # Half a surrogate pair could be neither stored nor sent back.
        dumped = json.dumps(ModelMessagesTypeAdapter.dump_python([response], mode="json"), ensure_ascii=False)
        tokens = response.usage.input_tokens + response.usage.output_tokens
        if tokens:
            usd = prices.of_usage(self._chat.account, response.usage)
        else:  # a server that reports no usage must not slip past a money cap
            sent = len(ModelMessagesTypeAdapter.dump_json(self._messages))
            usd = prices.of_tokens(self._chat.account, sent // CHARACTERS_A_TOKEN, len(dumped) // CHARACTERS_A_TOKEN)
        turn = json.loads(self._without_key(well_formed(dumped)))
        return {"turn": turn, "tokens": tokens, "usd": usd, "limit": self._chat.reported}

    def hear(self, recorded: dict[str, Any]) -> Reply:
        (response,) = ModelMessagesTypeAdapter.validate_python(recorded["turn"])
        assert isinstance(response, ModelResponse)
        self._messages.append(response)
        calls = [Call(call.tool_call_id, call.tool_name, call.args_as_json_str()) for call in response.tool_calls]
        return Reply(response.text or "", calls, response.finish_reason)

    def say(self, text: str) -> None:
        self._messages.append(ModelRequest.user_text_prompt(text, instructions=self._instructions))

    def answer(self, results: Iterable[tuple[Call, Any]]) -> None:
        parts = [ToolReturnPart(call.tool, _as_json(value), call.id) for call, value in results]
        self._messages.append(ModelRequest(parts, instructions=self._instructions))

    def _without_key(self, text: str) -> str:
        key = self._chat.account.key
        return text.replace(key, "[key]") if key and len(key) >= _SHORTEST_KEY else text

    def _failure(self, error: Exception) -> ModelFailed:
        account = self._chat.account
        cause: BaseException | None = error
        while cause := cause and cause.__cause__:
            if isinstance(cause, guarded.Private):
                return ModelFailed(f"The model {account} was not asked: {cause}", passing=False)
        body = getattr(error, "body", None)
        body = body.get("error", body) if isinstance(body, dict) else body
        said = str((body.get("message") if isinstance(body, dict) else body) or getattr(error, "message", repr(error)))
        said = self._without_key(said)[:400].rstrip(".")
        status = getattr(error, "status_code", None)
        what = f"answered {status}" if status else "gave no usable answer"
        hint = " Ask the operator to check its key." if isinstance(error, exceptions.ModelAuthenticationError) else ""
        passing = isinstance(error, _PASSING) or status in (408, 429) or (status or 0) >= 500
        failure = ModelFailed(
            f"The model {account} {what}: {well_formed(said)}.{hint}",
            passing=passing and not isinstance(error, exceptions.ModelQuotaExceededError),  # a 429 too, but it lasts
            retry_after=getattr(error, "retry_after", None),
        )
        if status == 429 and (lasts := failure.retry_after or (self._chat.reported and self._chat.reported.seconds)):
            failure.limit = Limit(1, lasts)
        return failure


def _as_json(value: Any) -> str:
    return well_formed(json.dumps(value, ensure_ascii=False))


@cache
def _offered(name: str, tool: type[BaseModel]) -> ToolDefinition:
    schema = tool.model_json_schema(schema_generator=GenerateToolJsonSchema)
    schema = {key: value for key, value in schema.items() if key not in ("title", "description")}
    return ToolDefinition(name=name, description=cleandoc(tool.__doc__ or ""), parameters_json_schema=_portable(schema))


def _portable(schema: Any) -> Any:
    """llama.cpp turns a schema into a grammar, and fails on an unanchored `pattern` or a large `maxLength`."""
    if isinstance(schema, list):
        return [_portable(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    # An argument may have either name too, and is then a schema itself.
    return {
        key: _portable(value)
        for key, value in schema.items()
        if key not in ("pattern", "maxLength") or isinstance(value, dict)
    }


def _connect(
    account: ModelAccount, private_hosts: PrivateHosts, on_answer: Callable[[httpx2.Response], Awaitable[None]]
) -> "AnthropicModel | OpenAIChatModel | OpenAIResponsesModel":
    """Import only the provider in use."""
    options: dict[str, Any] = {
        "timeout": httpx2.Timeout(_SECONDS, connect=10),
        "event_hooks": {"response": [on_answer]},
    }
    guard = account.url and account.guarded
    client = guarded.client(private_hosts, **options) if guard else httpx2.AsyncClient(limits=_UNLIMITED, **options)
    if account.provider == "anthropic":
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        return AnthropicModel(account.name, provider=AnthropicProvider(api_key=account.key, http_client=client))

    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider
    from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

    if account.url:
        provider = OpenAICompatibleProvider("compatible", base_url=account.url, api_key=account.key, http_client=client)
        return OpenAIChatModel(account.name, provider=provider)
    # OpenAI's reasoning models take tools only on the Responses API.
    return OpenAIResponsesModel(account.name, provider=OpenAIProvider(api_key=account.key, http_client=client))
