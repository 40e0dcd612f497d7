import pytest

from memstream import NewTurn
from memstream.agents.text.redaction import redact, redacted
from memstream.agents.text.secrets import secret_spans

# Put together here, so that no scanner takes this file for a leak.
RANDOM = "a1B2c3D4e5" * 4
PEM = "-----BEGIN RSA PRIVATE " + "KEY-----\nMIIBOgIBAAJBAK\nj34GkxFhD90\n-----END RSA PRIVATE KEY-----"


@pytest.mark.parametrize(
    ("before", "secret", "after"),
    [
        ("use ", "AKIA" + "ABCDEFGHIJKLMNOP", " for the bucket"),
        ("token ", "ghp_" + "a" * 36, ", thanks"),
        ("try ", "sk_live_" + "a" * 90, "."),
        ("curl -H 'x-api-key: ", "sk-ant-api03-" + RANDOM, "' localhost"),
        ("postgres://ana:", "hunter", "@db.example/app is down"),
        ("DB_PASSWORD=", "sunshine", "\nDB_HOST=db\nOTHER=1"),
        ('{"client_secret": "', "two words", '", "id": 4}'),
        ("my password is ", "hunter2", " and I live in Porto."),
        ("The wifi password is ", "now Tr0ub4dor&3", ", by the way"),
        ("my seed phrase is ", "apple river stone cloud", ". Is it safe?"),
        ("my PIN is ", "4821", "."),
        ("pay with ", "4111 1111 1111 1111", " please"),
        ("amex ", "3782-822463-10005", ""),
        ("here:\n", PEM, "\nwhy does it fail?"),
        ("x " * 495, "xoxb-" + "123-456-abcdef" * 2, " y" * 600),
    ],
)
def test_a_secret_goes_and_the_words_around_it_stay(before, secret, after):
    clean = redact(before + secret + after)
    assert clean == f"{before}[redacted]{after}"
    assert redact(clean) == clean


@pytest.mark.parametrize(
    "text",
    [
        "Pin dependencies to exact versions.",
        "Our secretary: Ann2 is away. The secret: butter.",
        "Revert 9fceb02d0ae598e95dc970b74767f19372d61af8 and 123e4567-e89b-12d3-a456-426614174000.",
        "Order 4111 1111 1111 1112 went to 8.8.8.8 at 1735689600000, call +358 40 123 4567.",
        "Which password manager is best for AbstractSingletonProxyFactoryBean2?",
    ],
)
def test_text_that_only_looks_like_a_secret_stays(text):
    assert redact(text) == text


def test_pin_as_a_verb_is_no_secret():
    assert secret_spans("Pin dependencies to exact versions.") == []
    assert secret_spans("I changed my pin to 4821.")


def test_metadata_is_redacted_by_its_values_and_by_its_keys():
    metadata = {
        "auth": {"password": "sunshine", "tries": 3},
        "notes": ["card 4111111111111111"],
        "secretary": "Ann",
    }
    assert redacted(NewTurn(text="Hi.", metadata=metadata)).metadata == {
        "auth": {"password": "[redacted]", "tries": 3},
        "notes": ["card [redacted]"],
        "secretary": "Ann",
    }
