import base64
import time
from contextlib import suppress
from typing import get_args

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from standardwebhooks import Webhook

from store.definition import SenderName
from tests.senders.rig import BODY, BY_PASSWORD, BY_SIGNATURE, NOW, OTHER, SECRET, headers_of, mac
from triggers.senders import SENDERS, Forged, bearer_matches, standard_headers


def refusal(name, headers, body=BODY, secrets=(SECRET,), token=None):
    try:
        SENDERS[name].verify(headers, token, body, secrets, NOW)
    except Forged as forged:
        assert SECRET[6:20] not in str(forged) and OTHER[6:20] not in str(forged)
        return str(forged)
    SENDERS[name].screen(headers, token, secrets)
    return None


def test_every_name_has_a_sender():
    assert set(SENDERS) == set(get_args(SenderName)) == {*BY_PASSWORD, *BY_SIGNATURE}
    issuers = {name for name, sender in SENDERS.items() if sender.issues_secret}
    assert issuers == {"stripe", "pagerduty", "sentry", "shopify", "linear"}


@pytest.mark.parametrize("name", SENDERS)
def test_either_secret_passes_during_a_rotation_and_no_other(name):
    assert refusal(name, headers_of(name)) is None
    assert refusal(name, headers_of(name), secrets=[OTHER, SECRET]) is None
    assert refusal(name, headers_of(name), secrets=[SECRET, OTHER]) is None
    assert ("is wrong" if name in BY_PASSWORD else "does not match") in refusal(name, headers_of(name, secret=OTHER))


@pytest.mark.parametrize("name", BY_SIGNATURE)
def test_the_raw_bytes_are_what_is_signed(name):
    assert "does not match" in refusal(name, headers_of(name), BODY.rstrip())
    assert refusal(name, headers_of(name, b""), b"") is None


@pytest.mark.parametrize("name", BY_SIGNATURE)
def test_the_scheme_is_never_guessed(name):
    for other in set(SENDERS) - {name}:
        assert "header is missing" in refusal(name, headers_of(other), token=SECRET)


@pytest.mark.parametrize("name", SENDERS)
def test_a_request_with_no_proof_is_refused_before_its_body(name):
    with pytest.raises(Forged, match="missing"):
        SENDERS[name].screen({}, None, [SECRET])


@pytest.mark.parametrize("name", BY_PASSWORD)
def test_a_wrong_password_is_refused_before_the_body(name):
    with pytest.raises(Forged, match="wrong"):
        SENDERS[name].screen(headers_of(name, secret=OTHER), None, [SECRET])


@pytest.mark.parametrize("secrets", [[], [""]])
@pytest.mark.parametrize("name", SENDERS)
def test_with_no_secret_nothing_passes(name, secrets):
    headers = headers_of(name, secret=SECRET if name == "standard" else "")
    assert "no secret" in refusal(name, headers, secrets=secrets)


def test_an_old_secret_of_another_form_is_passed_over():
    assert refusal("standard", headers_of("standard"), secrets=["not base64!", SECRET]) is None


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        ("github", {"x-hub-signature-256": mac(BODY)}, "`sha256=<hex>`"),
        ("github", {"x-hub-signature-256": "sha256=" + mac(BODY)[:-2]}, "`X-Hub-Signature-256`"),
        ("jira", {"x-hub-signature": "sha1=" + mac(BODY)[:40]}, "SHA-256"),
        ("shopify", {"x-shopify-hmac-sha256": mac(BODY)}, "`<base64>`"),
        ("stripe", {"stripe-signature": f"v1={mac(BODY)}"}, "no timestamp"),
        ("stripe", {"stripe-signature": f"t={NOW},v0={mac(b'%d.%s' % (NOW, BODY))}"}, "`v1=<hex>`"),
        ("standard", {"webhook-id": ""}, "`webhook-id` header is missing"),
        ("standard", {"webhook-timestamp": " "}, "`webhook-timestamp` header is missing"),
        ("standard", {"webhook-timestamp": "²"}, "no timestamp"),
        ("standard", {"webhook-timestamp": "9" * 5000}, "no timestamp"),
        ("standard", {"webhook-timestamp": str(NOW + 1)}, "does not match"),
        ("standard", {"webhook-id": "{time}\udcff"}, "does not match"),
    ],
    ids=range(12),
)
def test_a_refusal_names_its_cause(name, change, words):
    assert words in refusal(name, headers_of(name) | change)


@pytest.mark.parametrize(
    ("name", "header", "separator"),
    [
        ("stripe", "stripe-signature", ","),
        ("pagerduty", "x-pagerduty-signature", ", "),
        ("standard", "webhook-signature", " "),
    ],
)
def test_one_good_signature_among_several_is_enough(name, header, separator):
    good, bad = headers_of(name), headers_of(name, secret=OTHER)
    for entries in ([good[header], bad[header]], [bad[header], "v1a,unknown", "v1=zz", good[header]]):
        assert refusal(name, good | {header: separator.join(entries)}) is None


def stamped_grafana(at, header="x-grafana-alerting-signature-timestamp"):
    return {"x-grafana-alerting-signature": mac(b"%d:%s" % (at, BODY)), header: str(at)}


@pytest.mark.parametrize("name", ["stripe", "standard", "grafana"])
def test_a_signed_time_must_be_within_five_minutes(name):
    def sent(at):
        return refusal(name, stamped_grafana(at) if name == "grafana" else headers_of(name, at=at))

    assert sent(NOW - 300) is sent(NOW + 300) is None
    assert "too old" in sent(NOW - 301)
    assert "future" in sent(NOW + 301)


def test_grafanas_timestamp_header_has_two_names_and_cannot_be_shed():
    assert refusal("grafana", stamped_grafana(NOW, "x-grafana-alerting-timestamp")) is None
    assert "`X-Grafana-Alerting-Signature-Timestamp`" in refusal("grafana", stamped_grafana(NOW, "x-when"))
    assert "missing" in refusal("grafana", stamped_grafana(NOW - 999, "x-when"), b"%d:%s" % (NOW - 999, BODY))


def test_svix_names_its_headers_differently():
    headers = {name.replace("webhook", "svix"): value for name, value in headers_of("standard").items()}
    assert refusal("standard", headers) is None
    assert SENDERS["standard"].read(headers, BODY, NOW) == SENDERS["standard"].read(headers_of("standard"), BODY, NOW)


def basic(credentials):
    return {"authorization": "Basic " + base64.b64encode(credentials.encode()).decode()}


def test_each_password_is_taken_only_from_its_own_places():
    assert refusal("token", {"authorization": f"bearer  {SECRET} "}) is None
    assert refusal("token", basic("proxy:password"), token=SECRET) is None
    assert refusal("token", {}, secrets=["one+two+three"], token="one two three") is None
    assert refusal("alertmanager", basic("anyone:with:colons"), secrets=["with:colons"]) is None
    assert refusal("alertmanager", basic(f"{SECRET}:"))
    assert refusal("alertmanager", {"authorization": "Basic é"}, token=SECRET)
    assert refusal("gitlab", headers_of("token"), token=SECRET)
    assert refusal("token", {"authorization": SECRET})


def test_a_bearer_token_matches_exactly():
    assert bearer_matches("what?ever", {"authorization": "Bearer what?ever"})
    assert not bearer_matches("what?ever", {"authorization": "Bearer what\udcffever"})
    assert not bearer_matches("what?ever", {"authorization": "Basic what?ever"})
    assert not bearer_matches("", {})


@pytest.mark.parametrize("secret", [SECRET, SECRET.removeprefix("whsec_"), SECRET.rstrip("=")])
def test_the_reference_library_accepts_what_we_sign(secret):
    headers = standard_headers(secret, "msg_1", int(time.time()), BODY)
    assert Webhook(SECRET).verify(BODY, headers)["id"] == "evt_1"


@pytest.mark.parametrize("name", SENDERS)
def test_a_new_secret_is_fit_for_use(name):
    secret = SENDERS[name].new_secret()
    assert secret != SENDERS[name].new_secret() and SENDERS[name].secret_fault(secret) is None
    assert refusal(name, headers_of(name, secret=secret), secrets=[secret]) is None


@pytest.mark.parametrize(
    ("name", "secret", "words"),
    [
        ("github", "a phrase, café", None),
        ("github", "x" * 500, None),
        ("github", "x" * 501, "8 to 500"),
        ("github", "x" * 7, "8 to 500"),
        ("github", "pasted badly ", "space"),
        ("stripe", "two\nlines of it", "one line"),
        ("stripe", "whsec_not-base64", None),
        ("token", "two words", "without spaces"),
        ("gitlab", "café-au-lait", "ASCII"),
        ("alertmanager", "ends-a-line\n", "ASCII"),
        ("standard", "whsec_not-base64", "base64"),
        ("standard", "whsec_éééééééé", "base64"),
        ("standard", "whsec_====", "base64"),
        ("standard", "whsec_AAAA", "at least 8"),
    ],
    ids=range(14),
)
def test_a_secret_must_suit_its_sender(name, secret, words):
    fault = SENDERS[name].secret_fault(secret)
    assert fault is None if words is None else fault.startswith("it must") and words in fault


@seed(1)
@settings(max_examples=300, deadline=None, database=None)
@given(
    st.sampled_from(list(SENDERS)), st.integers(0, 2), st.integers(0, 80), st.text("v1=t,. {}\0\n²é\udcff", max_size=6)
)
def test_a_damaged_header_raises_nothing_else(name, which, at, junk):
    headers = headers_of(name)
    header = list(headers)[which % len(headers)]
    headers[header] = headers[header][:at] + junk + headers[header][at:]
    with suppress(Forged):
        SENDERS[name].verify(headers, junk, BODY, [SECRET], NOW)
        SENDERS[name].read(headers, BODY, NOW)
    with pytest.raises(Forged):
        SENDERS[name].verify(headers, junk, BODY, [OTHER], NOW)
