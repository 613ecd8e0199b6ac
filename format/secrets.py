"""Evident credentials. Only shapes that are hardly ever anything else are listed, so hashes and ids pass.

Shapes are matched as ASCII, since Chinese and Japanese put no space between a token and the words around it.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import groupby
from operator import itemgetter

import orjson

from pail.format.errors import Refused, Remedy
from pail.format.jsonlines import check_json
from pail.format.records import Record

BLANK = "[credential left out]"

_MIN_SECRET_CHARS = 12
_MAX_CACHED_CHARS = 100
_MIN_SETTING_CHARS, _MIN_PASSWORD_CHARS = 4, 7
_PRIVATE_KEY, _URL_PASSWORD = "a private key", "a password in a URL"
_NAMED, _HEADER, _PASSWORD = "a password or a secret", "an authorization header", "a password"
_VALUE = r"(?P<value>[!#-&(-:=?-_a-~]{1,500}(?<![.,:)\\]))"
# What it is, text that it must hold, and its shape. The text spares most values a regular expression.
_SHAPES = (
    (_PRIVATE_KEY, ("PRIVATE KEY",), r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY"),
    ("an AWS access key", ("AKIA", "ASIA"), r"\b(?:AKIA|ASIA)[0-9A-Z]{16}\b"),
    ("an AWS secret key", ("_access_key", "_ACCESS_KEY"), r"(?i)secret_access_key\W{1,6}[A-Za-z0-9/+]{40}"),
    ("a GitHub token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"), r"\b(?:gh[pousr]|github_pat)_\w{30}"),
    ("a GitLab token", ("glpat-",), r"\bglpat-[\w-]{20}"),
    ("a Slack token", ("xox", "xapp-"), r"\b(?:xox[abceprs]|xapp-\d)-[A-Za-z0-9-]{10}"),
    ("a Slack webhook", ("hooks.slack.com",), r"hooks\.slack\.com/services/T\w+/B\w+/\w{20}"),
    ("an API key", ("sk-",), r"(?<![\w-])sk-(?:(?:ant|proj|svcacct|admin|or)-[\w-]{20}|[A-Za-z0-9]{20})"),
    ("an API key", ("gsk_", "xai-", "pplx-", "r8_", "whsec_"), r"\b(?:gsk_|xai-|pplx-|r8_|whsec_)[A-Za-z0-9]{30}"),
    ("a SendGrid key", ("SG.",), r"\bSG\.[\w-]{22}\.[\w-]{43}"),
    ("a Google OAuth secret", ("GOCSPX-", "ya29."), r"\b(?:GOCSPX-|ya29\.)[\w-]{24}"),
    ("a Stripe key", ("k_live_", "k_test_"), r"\b[sr]k_(?:live|test)_[A-Za-z0-9]{16}"),
    ("a Google API key", ("AIza",), r"\bAIza[\w-]{35}"),
    ("an access token", ("hf_", "npm_", "pypi-AgE"), r"\b(?:(?:hf|npm)_[A-Za-z0-9]{30}|pypi-AgE[\w-]{40})"),
    ("a JSON web token", (".eyJ",), r"(?<![\w-])eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{16}"),
    ("a bearer token", ("earer ", "EARER "), r"(?i)\bbearer (?=[\w.~+/-]{0,64}\d)[\w.~+/-]{24}"),
    (_URL_PASSWORD, ("://",), r"://(?P<user>[^\s/:@\"]{0,100}):(?![$<{*])(?P<value>[^\s/@\"]{4,200})@(?=[^\s/])"),
    (
        _HEADER,
        ("uthorization", "UTHORIZATION"),
        r"(?i)authorization[\\\"']{0,2} ?[:=] ?[\\\"']{0,2}(?:bearer|basic|token) +(?P<value>[\w.~+/=-]*[\w=])",
    ),
    (
        _HEADER,
        ("ookie:",),
        r"(?i)cookie:(?: ?[\w.-]{1,64}=[^\s;]{0,200};){0,20}? ?[\w.-]{0,64}(?:sess|sid|auth)\w{0,20}=" + _VALUE,
    ),
    (_PASSWORD, ("curl ",), r"curl [^\n]{0,500}?(?<= )(?:-u|--user)[ =]['\"]?[^\s:]{1,100}:" + _VALUE),
    (_PASSWORD, ("--password ", "--token ", "<password>"), r"(?:--(?:password|token) ['\"]?|<password>)" + _VALUE),
    (_PASSWORD, ("密码", "密碼", "パスワード", "비밀번호"), r"(?:密[码碼]|パスワード|비밀번호) ?[:=\uff1a] ?" + _VALUE),
    (
        _NAMED,
        ("pass", "Pass", "PASS", "_PWD", "ecret", "ECRET", "oken", "OKEN", "key", "Key", "KEY"),
        r"(?P<name>(?i:pass(?:word|wd|phrase)|_pass|_pwd|secret(?:_key_base)?|token"
        r"|(?:api|secret|access|account|private|signing|encryption|master)[_-]?key))"
        r"(?P<sign>[\\\"'*]{0,2}[ \t]{0,20}(?:[=:]|\uff1a)[ \t]{0,20})(?P<quote>\\?[\"'`])?"
        r"(?P<value>(?(quote)(?![\s,.;)])[^\n]{1,2000}?(?=(?P=quote))|[!#-&(-_a-~\xc0-\u024f]{1,500}(?<![.,;:)\\])))",
    ),
)
# What documentation writes in place of a token, and of a password.
_TOKEN_PLACEHOLDER = r"(?i)x{10}|your[_-](?:\w{1,20}[_-])?(?:key|token)"
_PASSWORD_PLACEHOLDER = (
    r"(?i)(?:(?:your|my|db)[_-]?)?(?:pass(?:word|wd)?|secret)|change[_-]?(?:me|it)|example|x+|\.+|\[\w+\]"
)
# What stands after a name in place of its value.
_NO_VALUE = (
    r"[$%]\{?[A-Za-z_]+\b.*|\$[({].*|[<\[{=].*|.*(?:\.\.\.|\u2026|\*\*\*|[xX]{4}).*"  # A variable, or a gap.
    r"|(?:~|\.\.?)?/[a-z.][a-z\d._-]*(?:/[\w.-]+)*|[a-z]+://.*|arn:.*|[a-z_-]+(?:/[a-z\d_.-]+)+"  # Where it is kept.
    r"|[A-Za-z_][\w.]*(?:\(|\(.*[)=,].*|\([a-z_.]+|\[[\w\]]*)"  # Code.
    r"|[a-z_]+(?:\.[A-Za-z_]+\d?)+|[A-Z][A-Z\d]*(?:_[A-Z]+\d?)+"  # Another name.
    r"|(?i:(?:your|my|change|replace|example|dummy|fake|test|dev|insert)(?:[ _-][a-z]+)+|[a-z_-]+[_-](?:here|token)"
    r"|true|false|none|null|unset|required|optional|redacted|placeholder|todo|token|dummy|1password)"
)
# The passwords that these servers' own examples give their first user, who has the same name.
_STOCK_LOGINS = frozenset(
    {"postgres", "root", "admin", "guest", "test", "user", "mysql", "mongo", "redis", "minioadmin"}
)
_SETTLED_FIELDS = frozenset({"op", "source", "confidence", "recorded_at", "observed_at", "valid_to"})
_PLAIN_FIELDS = frozenset({"subject", "predicate", "value"}) | _SETTLED_FIELDS


@cache
def _any_marker() -> Callable[[str], object]:
    """`re` tries every alternative in turn, so they are grouped by their first character."""
    groups = groupby(sorted(marker for _, markers, _ in _SHAPES for marker in markers), key=itemgetter(0))
    branches = (f"{re.escape(first)}(?:{'|'.join(re.escape(one[1:]) for one in group)})" for first, group in groups)
    return re.compile("|".join(branches)).search


def find_secret(text: str) -> str | None:
    """The kind of credential that `text` holds, if any."""
    if len(text) >= _MIN_SECRET_CHARS and _any_marker()(text):
        for kind, markers, shape in _SHAPES:
            if any(marker in text for marker in markers) and any(_real_matches(kind, shape, text)):
                return kind
    return None


# The rows of a batch repeat their subjects and predicates.
_find_in_short_text = lru_cache(maxsize=1024)(find_secret)


def blank_secrets(text: str) -> str:
    """The text with BLANK in place of each credential, from its first character to its last."""
    if not find_secret(text):
        return text
    for kind, _, shape in _SHAPES:
        kept, position = [], 0
        for match in _real_matches(kind, shape, text):
            if match.start() >= position:
                kept += [text[position : match.start("value" if match.re.groups else 0)], BLANK]
                position = _end_of_secret(kind, match)
        text = "".join([*kept, text[position:]])
    return text


def _real_matches(kind: str, shape: str, text: str) -> Iterator[re.Match[str]]:
    for match in re.finditer(shape, text, re.ASCII):
        if kind == _URL_PASSWORD:
            is_stock = match["user"] == match["value"] and match["user"] in _STOCK_LOGINS
            if not is_stock and not re.fullmatch(_PASSWORD_PLACEHOLDER, match["value"]):
                yield match
        elif kind in (_NAMED, _HEADER, _PASSWORD):
            if _is_real_value(match):
                yield match
        elif not re.search(_TOKEN_PLACEHOLDER, match[0]):
            yield match


def _is_real_value(match: re.Match[str]) -> bool:
    """After NAME= stands a value. After "token:" may stand prose, so there it must also look like no word."""
    value, name = match["value"], match.groupdict().get("name", "")
    is_placeholder = re.fullmatch(_PASSWORD_PLACEHOLDER, value) or re.search(_TOKEN_PLACEHOLDER, value)
    if is_placeholder or value in _STOCK_LOGINS or re.fullmatch(_NO_VALUE, value):
        return False
    if name.isupper() and (match["sign"] == "=" or match["quote"] or _is_yaml_setting(match)):
        return len(value) >= _MIN_SETTING_CHARS and re.search("[A-Za-z0-9]", value) is not None
    value = value.partition(")](")[0]  # A badge in markdown.
    is_short = len(value) < (_MIN_PASSWORD_CHARS if not name or "pass" in name.lower() else _MIN_SECRET_CHARS)
    is_mixed = re.search(r"[A-Za-z]\d|\d[A-Za-z]", value) or len(re.findall("[a-z][A-Z]", value)) > 3
    return not is_short and " " not in value and bool(is_mixed)


def _is_yaml_setting(match: re.Match[str]) -> bool:
    """As `DB_PASSWORD: longerword` at the end of its line. A short word, such as "expired", is more often a remark."""
    text, is_long = match.string, len(match["value"]) > _MIN_PASSWORD_CHARS
    return is_long and text.endswith("_", 0, match.start()) and text[match.end() : match.end() + 1] in ("", "\n", "\r")


def _end_of_secret(kind: str, match: re.Match[str]) -> int:
    """A shape matches only as much as proves a credential. A private key that was cut off runs to the text's end."""
    if kind in (_HEADER, _PASSWORD) or (kind == _NAMED and match["quote"]):
        return match.end()
    if kind == _PRIVATE_KEY:
        rest = r"(?s).*?(?:-----END [A-Z0-9 ]{0,20}PRIVATE KEY[A-Z ]{0,10}-*|\Z)"
    elif kind == _URL_PASSWORD:
        rest = r"[^\s/\"]{0,400}(?=@)"  # The password may hold an @ of its own.
    else:
        rest = r"(?:[\w.~+/=-]*[\w~+/=-])?"
    tail = re.compile(rest, re.ASCII).match(match.string, match.end("value" if match.re.groups else 0))
    return tail.end() if tail else match.end()


def check_no_secret(record: Record) -> None:
    """Refuse a record with a credential in any field. The refusal never repeats it."""
    for field, value in record.items():
        if isinstance(value, str):
            if len(value) < _MIN_SECRET_CHARS or field in _SETTLED_FIELDS:
                continue
            text = value
        elif isinstance(value, (dict, list, tuple)):
            try:
                text = orjson.dumps(value).decode().replace("\\n", " ")
            except TypeError:
                check_json(value, "meta" if field == "meta" else "a field")  # Says what JSON cannot hold.
                raise
        else:
            continue
        if kind := find_secret(text) if len(text) > _MAX_CACHED_CHARS else _find_in_short_text(text):
            raise Refused(
                f"the {field if field in _PLAIN_FIELDS else 'record'} holds what looks like {kind}",
                ("store where the secret is kept instead", Remedy("or pass {allow_secret}")),
                "secret",
            )
