"""Requests as each sender's documentation describes them, made without the code under test."""

import base64
import hashlib
import hmac
from datetime import UTC, datetime

from standardwebhooks import Webhook

NOW = 1_800_000_000
SECRET = "whsec_" + base64.b64encode(b"thirty-two bytes of a test's key").decode()
OTHER = "whsec_" + base64.b64encode(b"another key, which is just as ok").decode()
BODY = '{ "id":"evt_1",  "note": "\\u001B 🎉" }\n'.encode()

BY_PASSWORD = ["token", "gitlab", "alertmanager"]
BY_SIGNATURE = ["github", "stripe", "linear", "jira", "sentry", "pagerduty", "grafana", "shopify", "standard"]


def mac(message, secret=SECRET):
    return hmac.new(secret.encode(), message, hashlib.sha256).hexdigest()


def headers_of(name, body=BODY, secret=SECRET, delivery="d1", at=NOW):
    if name == "standard":
        signature = Webhook(secret).sign(delivery, datetime.fromtimestamp(at, UTC), body.decode(errors="replace"))
        return {"webhook-id": delivery, "webhook-timestamp": str(at), "webhook-signature": signature}
    plain = mac(body, secret)
    return {
        "token": {"authorization": f"Bearer {secret}", "idempotency-key": delivery},
        "github": {"x-hub-signature-256": f"sha256={plain}", "x-github-delivery": delivery},
        "gitlab": {"x-gitlab-token": secret, "idempotency-key": delivery},
        "stripe": {"stripe-signature": f"t={at},v1={mac(b'%d.%s' % (at, body), secret)}"},
        "linear": {"linear-signature": plain, "linear-delivery": delivery},
        "jira": {"x-hub-signature": f"sha256={plain}", "x-atlassian-webhook-identifier": delivery},
        "sentry": {"sentry-hook-signature": plain, "request-id": delivery},
        "pagerduty": {"x-pagerduty-signature": f"v1={plain}", "x-webhook-id": delivery},
        "grafana": {"x-grafana-alerting-signature": plain},
        "alertmanager": {"authorization": f"Bearer {secret}"},
        "shopify": {
            "x-shopify-hmac-sha256": base64.b64encode(bytes.fromhex(plain)).decode(),
            "x-shopify-webhook-id": delivery,
        },
    }[name]
