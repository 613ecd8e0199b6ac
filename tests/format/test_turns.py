import pytest

from pail.format.secrets import BLANK, blank_secrets, find_secret
from pail.format.turns import MAX_TURN_CHARS, turn_record

BODY = "a1B2c3D4e5" * 6


def test_only_the_person_is_user_stated():
    said, replied = turn_record("t", "human", "I live in Oslo", "2025-03-01"), turn_record("t", "model", "Noted")
    assert (said["value"], said["source"], said["kind"]) == ("User: I live in Oslo", "user_stated", "turn")
    assert (said["thread"], said["observed_at"]) == ("t", "2025-03-01")
    assert (replied["subject"], replied["value"], replied["source"]) == (
        "assistant",
        "Assistant: Noted",
        "agent_inferred",
    )
    assert turn_record("t", "system", "Be brief") is turn_record("t", "tool", "ok") is None


def test_a_turn_has_one_id_whatever_its_time_spacing_and_injected_text():
    live = turn_record("t", "user", "Use tabs.\nAlways.")
    saved = "<system-reminder>\nx\n</system-reminder>\nUse tabs.\n\nAlways.<pail-memory n='1'>y</pail-memory>"
    assert turn_record("t", "user", saved, "2025-03-01")["id"] == live["id"]
    assert turn_record("u", "user", saved)["id"] != live["id"] != turn_record("t", "assistant", saved)["id"]


@pytest.mark.parametrize("text", [" ", "<hook_context>x</hook_context>", "[Request interrupted by user for tool use]"])
def test_nothing_is_left(text):
    assert turn_record("t", "user", text) is None


def test_a_tag_that_is_only_mentioned_stays():
    assert turn_record("t", "user", "what is <system-reminder>?")["value"] == "User: what is <system-reminder>?"


def test_a_long_turn_keeps_both_ends_and_half_an_emoji_is_replaced():
    value = turn_record("t", "user", "why " + "log " * 500_000 + "fail\ud83d")["value"]
    assert value.startswith("User: why") and value.endswith("fail?") and "characters left out" in value
    assert len(value) < MAX_TURN_CHARS + 100


@pytest.mark.parametrize(
    "secret",
    [
        "ghp_" + BODY,
        "sk-ant-api03-" + BODY + "-_" + BODY,
        "xoxb-123456789012-" + BODY,
        f"Bearer {BODY}.{BODY}==",
        f"eyJ{BODY}.eyJ{BODY}.{BODY}",
        f"-----BEGIN RSA PRIVATE KEY-----\n{BODY}\n{BODY}\n-----END RSA PRIVATE KEY-----",
    ],
)
def test_a_credential_is_blanked_whole(secret):
    assert blank_secrets(f"use {secret}. Or {secret}") == f"use {BLANK}. Or {BLANK}"


def test_a_url_loses_only_its_password():
    blanked = blank_secrets("postgres://ana:hunter2@x9@db.example/shop")
    assert blanked == f"postgres://ana:{BLANK}@db.example/shop" and not find_secret(blanked)


@pytest.mark.parametrize(
    "text",
    [
        "ghp_" + "x" * 36,
        "sk-ant-api03-" + "X" * 30,
        "sk-proj-your-api-key-goes-here",
        "postgres://postgres:postgres@localhost",
        "amqp://guest:guest@rabbit:5672",
        "mysql://app:changeme@db",
        "postgres://me:[PASSWORD]@db",
    ],
)
def test_a_placeholder_is_no_credential(text):
    assert find_secret(text) is None
    assert find_secret(f"{text} ghp_{BODY}") and find_secret(f"{text} redis://ana:hunter22@db")
