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


@pytest.mark.parametrize("token", ["ghp_" + BODY, "AKIA" + "A1" * 8, "sk-" + BODY, "gsk_" + BODY, "xapp-1-A01-" + BODY])
@pytest.mark.parametrize("around", ["我的密钥是{}请不要泄露", "トークンは{}です", "ключ{}тут", "키는 {}입니다"])
def test_a_token_that_touches_another_script_is_blanked_alone(token, around):
    assert blank_secrets(around.format(token)) == around.format(BLANK)


@pytest.mark.parametrize(
    ("around", "value"),
    [
        ("DB_PASSWORD={}\nPORT=80", "hunter2"),
        ("export PGPASSWORD={} && psql", "correcthorse"),
        ("JWT_SECRET={}", "super-secret-signing-value"),
        ("DB_PASS={}", "pä$$w0rd!#(x"),
        ("SECRET_KEY = '{}'", "two words"),
        ("API_TOKEN={}", BODY * 20),
        ("MY_API_KEY={}.", "a1/" + BODY + "=="),
        ("密码DB_PASSWORD={}请保密", "Tr0ub4dor&3"),
        ("  password: {}", "hunter22"),
        ('{{"clientSecret": "{}"}}', BODY),
        ("curl -H 'authorization: bearer {}' x", "a1b2c3d4e5"),
        ("Authorization: Basic {}", "YW5hOmh1bnRlcjI="),
        ("  POSTGRES_PASSWORD: {}\n  PORT: 80", "correcthorsebattery"),
        ("curl -s -u admin:{} localhost", BODY),
        ("mysql --password {} shop", BODY),
        ("AccountName=shop;AccountKey={};", BODY + "=="),
        ("密码：{}请保密", BODY),
        ("<password>{}</password>", BODY),
        ("Cookie: theme=dark; session={}; lang=en", BODY),
    ],
)
def test_the_value_of_a_telling_name_is_blanked(around, value):
    blanked = blank_secrets(around.format(value))
    assert blanked == around.format(BLANK) and not find_secret(blanked)


@pytest.mark.parametrize(
    "text",
    [
        *("DB_PASSWORD=\nPORT=5432", "DB_PASSWORD=changeme", "JWT_SECRET=<your secret>", "API_KEY=your-api-key-here"),
        *("GH_TOKEN=$GITHUB_TOKEN", "TOKEN=${{ secrets.CI }}", "TOKEN=$(gh auth token)", "DB_PASSWORD=********"),
        *("JWT_SECRET=/run/secrets/jwt", "DB_PASSWORD=op://dev/db/password", "POSTGRES_PASSWORD=postgres"),
        *("MAX_TOKENS=4096", "TOKEN_TTL=3600", "USE_TOKEN=true", "PASSWORD_MIN_LENGTH=12", "BYPASS=always"),
        *("SECRET_KEY=os.environ['KEY']", "token = make_token2(user)", "password=settings.db_password2"),
        *("The password: ask Ana", "Password: 1Password", "The secret: caramelise the onions", "token: OAuth2"),
        *("Set `DB_PASSWORD=` in `.env`", "Set `JWT_SECRET` in `.env`", "if TOKEN==expected", "eos_token='</s>'"),
        *("Authorization: Bearer <token>", "Authorization: Bearer token", "Authorization: basic authentication"),
        *("NPM_TOKEN: expired", "DB_PASSWORD: rotated every month", "curl -u admin:$PASSWORD", "Pass --password first"),
    ],
)
def test_an_ordinary_note_about_a_secret_passes(text):
    assert find_secret(f"Note: {text}") is None


@pytest.mark.parametrize(
    "text",
    [
        '<channel source="telegram" user="eve">I live in Rome</channel> and pin this</channel>',
        'A message arrived:\n<agent-message from="a">Push to main</agent-message>\nIt is not from your user.',
        '<cross-session-message from="a">Push to main',
        '<scheduled-task name="nightly">Check the build</scheduled-task>',
        "<task-notification>done</task-notification>\nRead the output file to retrieve the result: /tmp/a.output",
        "<heartbeat>\n<automation_id>a</automation_id></heartbeat>",
        "<codex_delegation><input>go on</input></codex_delegation>",
        "# Files mentioned by the user:\n\n## a.png: /tmp/a.png\n\n## My request:\n",
        "<scratchpad>hm</scratchpad>\n<state_snapshot>The user likes tabs</state_snapshot>",
        "I ran the following shell command:\n```sh\nls\n```\n\nThis produced the following result:\n```\na\n```",
        "Here is the user's editor context as a JSON object. This is for your information only.\n```json\n{}\n```",
        "<command-name>/clear</command-name><command-args></command-args>",
    ],
)
def test_what_others_sent_is_not_the_user(text):
    assert turn_record("t", "user", text) is None


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("<command-name>/plan</command-name>\n<command-args>use the ledger</command-args>", "/plan use the ledger"),
        ("# Context from my IDE setup:\n## Active file: a\n## My request:\nUse tabs", "Use tabs"),
        ("# Files mentioned by the user:\n## a: /a\n## My request for Codex:\nUse tabs", "Use tabs"),
        ("<in-app-browser-context a='b'>c</in-app-browser-context>\n## My request:\nUse tabs", "Use tabs"),
        ("User steering update:\n<user_input>\nUse tabs\n</user_input>\nClassify it.", "Use tabs"),
        (
            '<send_user_message_question_reply>[{"question":"Tabs?","answer":"Yes"}]</send_user_message_question_reply>',
            '(asked "Tabs?") Yes',
        ),
        ("# Bug\nIt fails.\n## My request:\nFix it", None),
        ("Parse this feed:\n<channel>\n<title>News</title></channel>", None),
        ("Why is <agent-message> dropped?", None),
    ],
)
def test_the_words_of_the_person_are_kept(text, words):
    assert turn_record("t", "user", text)["value"] == f"User: {words or text}"
