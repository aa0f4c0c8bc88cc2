"""Each of the three protocols, at the wire."""

import pytest

from tests.playbooks.rig import KEY
from tests.scripted import babbles, calls, errs, says

pytestmark = pytest.mark.parametrize("provider", ["compatible", "openai", "anthropic"])

PATHS = {"compatible": "/v1/chat/completions", "openai": "/v1/responses", "anthropic": "/v1/messages"}


async def test_a_conversation_goes_on_after_a_restart(rig, model, provider):
    model.script = [calls("warn", text="Partial") + calls("ask", question="Which?"), says("Blue it is", tokens=30)]
    run = await rig.run("Pick a colour.")
    await rig.restart()
    await rig.approve(run, "ultramarine")
    run = await rig.settled(run.id)
    assert (run.status, run.result, run.warnings, run.tokens) == ("warned", "Blue it is", ["Partial"], 50)
    assert [request.path.partition("?")[0] for request in model.requests] == [PATHS[provider]] * 2
    assert model.heard("ultramarine")
    assert KEY in str(model.requests[0].headers)


async def test_an_answer_that_is_not_whole_fails(rig, model):
    for step, words in [
        (says(""), "empty"),
        (says(" \n"), "empty"),
        (says("The deploy", finish="length"), "cut off"),
        (says("", finish="length"), "cut off"),
        (says("I cannot help", finish="refusal"), "refused"),
        (babbles("<html>Sign in</html>"), "stand-in"),
        (babbles("{}"), "stand-in"),
        (babbles("null"), "stand-in"),
    ]:
        model.script = [step]
        run = await rig.run()
        assert run.status == "failed"
        assert words in run.reason, step
    assert await rig.delivered() == []


async def test_a_rate_limit_and_an_outage_are_retried(rig, model):
    model.script = [errs(429, headers={"Retry-After": "0"}, then=errs(503, then=errs(529, then=says("Fine"))))]
    assert (await rig.run()).result == "Fine"
    assert len(model.requests) == 4


async def test_a_refused_key_is_not_retried_or_shown(rig, model, caplog):
    model.script = [errs(401, f"Incorrect API key: {KEY}")]
    run = await rig.run()
    assert (run.status, len(model.requests)) == ("failed", 1)
    assert "401" in run.reason
    assert "check its key" in run.reason
    assert KEY not in run.reason + caplog.text


async def test_half_a_surrogate_pair_from_the_model_does_no_harm(rig, model):
    model.script = [says("a\ud800") + calls("warn", text="b\ud800"), says("c\ud800")]
    run = await rig.run()
    assert run.result == "c\ufffd"
