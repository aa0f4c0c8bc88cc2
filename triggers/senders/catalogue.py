"""Every sender, one definition each. The routine says which one applies; it is never guessed from a request."""

from collections.abc import Mapping

from store.definition import SenderName
from triggers.senders.keys import Base64Key, HeaderKey, StripeKey
from triggers.senders.passwords import Password, basic_password, bearer, in_header, in_url
from triggers.senders.reading import Field, Header, Reading
from triggers.senders.sender import Sender
from triggers.senders.signatures import Signature

_STANDARD = Signature(
    ("webhook-signature", "svix-signature"),
    tag="v1,",
    encoding="base64",
    separator=" ",
    lead="{id}.{time}.",
    id_header=("webhook-id", "svix-id"),
    time_header=("webhook-timestamp", "svix-timestamp"),
)

SENDERS: Mapping[SenderName, Sender] = {
    "token": Sender(
        "Token",
        Password((bearer, in_url), "as `Authorization: Bearer` or `?token=`", sample="Authorization: Bearer "),
        HeaderKey(),
        ids=(Header("Idempotency-Key"),),
    ),
    "github": Sender(
        "GitHub",
        Signature(("X-Hub-Signature-256",), tag="sha256="),
        ids=(Header("X-GitHub-Delivery"),),
        same_body_is_retry=True,
        label=(Header("X-GitHub-Event"), Field("action")),
        ignores={"ping": "GitHub sends a ping to test a new webhook."},
        form_field="payload",
    ),
    "gitlab": Sender(
        "GitLab",
        Password((in_header("X-Gitlab-Token"),), "in the `X-Gitlab-Token` header", sample="X-Gitlab-Token: "),
        HeaderKey(),
        # Not X-Gitlab-Event-UUID, which the events of one chain share, nor X-Gitlab-Webhook-UUID.
        ids=(Header("webhook-id", "Idempotency-Key"),),
        label=(Field("object_kind"), Field("object_attributes", "action")),
    ),
    "stripe": Sender(
        "Stripe",
        Signature(("Stripe-Signature",), tag="v1=", lead="{time}.", time_tag="t="),
        StripeKey(),
        issues_secret=True,
        ids=(Field("id"),),
        label=(Field("type"),),
    ),
    "linear": Sender(
        "Linear",
        Signature(("Linear-Signature",)),
        issues_secret=True,
        ids=(Header("Linear-Delivery"),),
        same_body_is_retry=True,
        label=(Field("type"), Field("action")),
        sent_at_ms=Field("webhookTimestamp"),
    ),
    "jira": Sender(
        "Jira",
        Signature(("X-Hub-Signature",), tag="sha256="),
        ids=(Header("X-Atlassian-Webhook-Identifier"),),
        same_body_is_retry=True,
        label=(Field("webhookEvent"),),
    ),
    "sentry": Sender(
        "Sentry",
        Signature(("Sentry-Hook-Signature",)),
        issues_secret=True,
        same_body_is_retry=True,  # its Request-ID is new on every attempt
        label=(Header("Sentry-Hook-Resource"), Field("action")),
    ),
    "pagerduty": Sender(
        "PagerDuty",
        Signature(("X-PagerDuty-Signature",), tag="v1="),
        issues_secret=True,
        ids=(Header("X-Webhook-Id"), Field("event", "id")),
        same_body_is_retry=True,
        label=(Field("event", "event_type"),),
    ),
    # Grafana and Alertmanager repeat an alert on purpose, as a reminder, so nothing of theirs is a duplicate.
    "grafana": Sender(
        "Grafana",
        Signature(
            ("X-Grafana-Alerting-Signature",),
            lead="{time}:",
            time_header=("X-Grafana-Alerting-Signature-Timestamp", "X-Grafana-Alerting-Timestamp"),
            time_is_optional=True,
        ),
        label=(Field("status"),),
    ),
    "alertmanager": Sender(
        "Alertmanager",
        Password(
            (bearer, basic_password),
            "in the `Authorization` header, as a bearer token or a basic-auth password",
            sample="Authorization: Bearer ",
        ),
        HeaderKey(),
        label=(Field("status"),),
    ),
    "shopify": Sender(
        "Shopify",
        Signature(("X-Shopify-Hmac-SHA256",), encoding="base64"),
        issues_secret=True,
        ids=(Header("X-Shopify-Webhook-Id"),),
        same_body_is_retry=True,
        label=(Header("X-Shopify-Topic"),),
    ),
    "standard": Sender(
        "Standard Webhooks",
        _STANDARD,
        Base64Key(),
        ids=(Header(*_STANDARD.id_header),),
        label=(Field("type"),),
    ),
}


def read(name: SenderName, headers: Mapping[str, str], body: bytes, now: float) -> Reading:
    """`SENDERS[name].read` in a form that can be pickled, for a body that is read in another process."""
    return SENDERS[name].read(headers, body, now)


def standard_headers(secret: str, message_id: str, timestamp: int, body: bytes) -> dict[str, str]:
    """Sign an outgoing delivery as Standard Webhooks specifies."""
    if not (key := Base64Key().key(secret)):
        raise ValueError("a Standard Webhooks secret is base64")
    return _STANDARD.sign(key, body, message_id, str(timestamp))
