"""From text to rules and goals. Every refusal names a line and a column."""

import re
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import orjson

from pail.format.datalog.syntax import (
    AGGREGATES,
    ANONYMOUS,
    PRECEDENCE,
    Aggregate,
    Atom,
    Comparison,
    Condition,
    Constant,
    Operation,
    Rule,
    Term,
    Variable,
    assignment,
    condition_text,
    is_word,
    needed_variables,
    term_text,
    variables,
)
from pail.format.errors import Refused, excerpt
from pail.format.values import check_text, check_value, date_seconds, is_number, parse_number, predicate_name

# The evaluator recurses on the shape of a rule, never on data, so these bound its stack.
MAX_CONDITIONS = 100
MAX_OPERATORS = 100

_TOKEN = re.compile(
    r"""(?P<blank>\s+|[%\#][^\n]*)
    |(?P<date>\d{4}-\d\d-\d\d(?:T\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d)?)?(?!\d))
    |(?P<number>[0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?)
    |(?P<string>"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')
    |(?P<sign>:-|\?-|[<>!=\\]=|=<|<>|[-+*/(),.:<>=!])
    |(?P<word>\w(?:\w|[^\s!-~])*)
    |(?P<other>.)""",
    re.VERBOSE,
)
_COMPARISONS = {"==": "=", "\\=": "!=", "<>": "!=", "=<": "<="} | {s: s for s in ("=", "!=", "<", "<=", ">", ">=")}
_QUOTE_HINT = 'put text that is not one lower-case word in quotes, as in "us-east-1"'
_RULE_HINT = "write a rule as `head(X, Y) :- condition(X, Y), other(Y, _).`"
_GOAL_HINT = 'write a goal as `predicate(subject, Value)`, with "quotes" around text that is not one lower-case word'

_T = TypeVar("_T")


class _Token(NamedTuple):
    kind: str
    text: str
    line: int
    column: int

    @property
    def place(self) -> str:
        return f"line {self.line}, column {self.column}"


def parse_rules(text: str) -> list[Rule]:
    """Safe rules, constraints and facts. A rule without a label has the name ""."""
    parser = _Parser(text, _RULE_HINT)
    rules = []
    while parser.peek().kind != "end":
        rules.append(parser.rule())
    return rules


def parse_goal(text: str) -> Rule:
    """A safe conjunction, as a rule without a head."""
    parser = _Parser(text, _GOAL_HINT)
    parser.accept("?-")
    start = parser.peek()
    body = parser.separated(parser.condition)
    parser.finish("a comma or the end of the goal")
    return _checked(None, body, "", start)


def parse_atom(text: str) -> Atom:
    """One atom of constants and variables."""
    parser = _Parser(text, _GOAL_HINT)
    start = parser.peek()
    atom = parser.atom()
    parser.finish("the end of the atom")
    if not all(isinstance(term, Constant | Variable) for term in atom.terms):
        raise parser.refusal(start, "this atom may hold only constants and variables")
    return atom


class _Parser:
    def __init__(self, text: str, hint: str) -> None:
        if not isinstance(text, str):
            raise Refused(f"rules and goals are text, not {excerpt(text)}", hint, "syntax_error")
        check_text(text, "text")
        self._hint = hint
        self._tokens: list[_Token] = []
        self._position = self._operators = 0
        line, line_start, end = 1, 0, (1, 1)
        for match in _TOKEN.finditer(text):
            kind, found, column = match.lastgroup or "", match[0], match.start() - line_start + 1
            if kind != "blank":
                self._tokens.append(_Token(kind, found, line, column))
                end = (line, column + len(found))
            elif "\n" in found:
                line, line_start = line + found.count("\n"), match.start() + found.rindex("\n") + 1
        self._tokens.append(_Token("end", "", *end))

    def peek(self, ahead: int = 0) -> _Token:
        return self._tokens[min(self._position + ahead, len(self._tokens) - 1)]

    def take(self) -> _Token:
        self._position += 1
        return self.peek(-1)

    def accept(self, *texts: str) -> bool:
        found = self.peek().text in texts
        self._position += found
        return found

    def refusal(self, token: _Token, cause: str, hint: str = "") -> Refused:
        return Refused(f"{token.place}: {cause}", hint or self._hint, "syntax_error")

    def unexpected(self, wanted: str) -> Refused:
        token = self.peek()
        if token.text in ('"', "'"):
            return self.refusal(token, "this quote is never closed", "close it on the same line")
        found = "the end" if token.kind == "end" else excerpt(token.text)
        return self.refusal(token, f"expected {wanted}, but found {found}")

    def expect(self, text: str, wanted: str) -> None:
        if not self.accept(text):
            raise self.unexpected(wanted)

    def finish(self, wanted: str) -> None:
        self.accept(".")
        if self.peek().kind != "end":
            raise self.unexpected(wanted)

    def separated(self, parse: Callable[[], _T]) -> list[_T]:
        parsed = [parse()]
        while self.accept(","):
            parsed.append(parse())
        return parsed

    def rule(self) -> Rule:
        start, name = self.peek(), ""
        if start.kind in ("word", "string") and self.peek(1).text == ":":
            name = self._text(self.take())
            self.take()
        head = None if self.peek().text == ":-" else self.atom(is_head=True)
        body = self.separated(self.condition) if self.accept(":-") else []
        self.expect(".", "a comma or a full stop" if body else "`:-` or a full stop")
        return _checked(head, body, name, start)

    def condition(self) -> Condition:
        if self.accept("not", "!"):
            in_brackets = self.accept("(")
            atom = self.atom()
            if in_brackets:
                self.expect(")", "`)`")
            return atom._replace(negated=True)
        token, following = self.peek(), self.peek(1).text
        is_operand = following in _COMPARISONS or following in PRECEDENCE
        if token.kind in ("word", "string") and (following == "(" or (is_word(token.text) and not is_operand)):
            return self.atom()
        left = self._term()
        operator = "=" if self.peek().text == "is" else _COMPARISONS.get(self.peek().text)
        if operator is None:
            raise self.unexpected("a comparison such as `=` or `<`")
        self.take()
        return Comparison(operator, (left, self._term()))

    def atom(self, *, is_head: bool = False) -> Atom:
        token = self.peek()
        if token.kind != "string" and not (token.kind == "word" and is_word(token.text) and token.text != "not"):
            raise self.unexpected("a predicate in lower case")
        try:
            name = predicate_name(self._text(self.take()))
        except Refused as error:
            raise self.refusal(token, error.message, error.hint) from None
        if not self.accept("("):
            return Atom(name, ())
        terms = [] if self.peek().text == ")" else self.separated(self._head_term if is_head else self._term)
        self.expect(")", "a comma or `)`")
        return Atom(name, tuple(terms))

    def _head_term(self) -> Term:
        if self.peek().text not in AGGREGATES or self.peek(1).text != "(":
            return self._term()
        function, _ = self.take(), self.take()
        over = self.separated(self._term)
        self.expect(")", "`)`")
        named = tuple(term for term in over if isinstance(term, Variable))
        if len(named) != len(over) or (len(named) > 1 and function.text != "count"):
            raise self.refusal(function, f"{function.text} takes a variable", "compute it in the body: `T = N * 2`")
        return Aggregate(function.text, named)

    def _term(self) -> Term:
        self._operators = 0
        return self._expression(1)

    def _expression(self, lowest: int) -> Term:
        left = self._operand()
        while PRECEDENCE.get(self.peek().text, 0) >= lowest:
            sign = self.take()
            left = self._operation(sign, left, self._expression(PRECEDENCE[sign.text] + 1))
        return left

    def _operation(self, sign: _Token, left: Term, right: Term) -> Term:
        for side in (left, right):
            if isinstance(side, Constant) and not is_number(side.value) and date_seconds(side.value) is None:
                raise self.refusal(sign, f"`{sign.text}` needs numbers, not {excerpt(side.value)}", _QUOTE_HINT)
        return Operation(sign.text, left, right)

    def _operand(self) -> Term:
        token = self.peek()
        self._operators += 1
        if self._operators > MAX_OPERATORS:
            raise self.refusal(token, f"an expression has over {MAX_OPERATORS} parts", "split it with `=`")
        if self.accept("("):
            inner = self._expression(1)
            self.expect(")", "`)`")
            return inner
        if self.accept("-"):
            if self.peek().kind == "number":
                return self._number(self.take(), "-")
            return self._operation(token, Constant(0), self._operand())
        if token.kind not in ("word", "string", "date", "number"):
            raise self.unexpected("a variable or a constant")
        self.take()
        if token.kind == "number":
            return self._number(token, "")
        if token.kind == "date" and date_seconds(token.text) is None:
            raise self.refusal(token, f"{token.text} is no date", "write YYYY-MM-DD, or put spaces around a minus")
        if token.kind != "word":
            return Constant(self._text(token))
        if self.peek().text == "(":
            hint = "aggregates go in the head of a rule, as in `spent(P, sum(N)) :- cost(P, N).`"
            raise self.refusal(token, f"{token.text}(...) is not a value", hint if token.text in AGGREGATES else "")
        if not token.text.isidentifier():
            raise self.refusal(token, f"{excerpt(token.text)} is not a word", _QUOTE_HINT)
        if not is_word(token.text):
            return Variable(f"{ANONYMOUS}{self._position}" if token.text == "_" else token.text)
        return Constant(token.text == "true" if token.text in ("true", "false") else token.text)

    def _number(self, token: _Token, sign: str) -> Constant:
        # The command line stores 007 as text, so reading it as 7 here would quietly match nothing.
        if token.text[0] == "0" and token.text[1:2].isdigit():
            raise self.refusal(token, f"the number {excerpt(token.text)} starts with 0", "drop the 0, or quote it")
        try:
            return Constant(check_value(parse_number(sign + token.text)))
        except Refused:
            raise self.refusal(token, "the number does not fit in 64 bits", "if it is text, quote it") from None

    def _text(self, token: _Token) -> str:
        if token.kind != "string":
            return token.text
        inner = re.sub(r'\\.|["\t]', lambda m: {"\\'": "'", '"': '\\"', "\t": "\\t"}.get(m[0], m[0]), token.text[1:-1])
        try:
            return str(orjson.loads(f'"{inner}"'))
        except ValueError:
            raise self.refusal(token, "this string has a bad escape", "write a backslash as \\\\, as in JSON") from None


def _checked(head: Atom | None, body: list[Condition], name: str, start: _Token) -> Rule:
    parts = [condition_text(head)] if head else []
    text = " ".join(parts + ([":-", ", ".join(map(condition_text, body))] if body else [])) + "."
    equations: dict[str, Condition] = {}

    def plain(term: Term) -> Term:
        if not isinstance(term, Operation):
            return term
        stand_in = Variable(f"({term_text(term, {})})")
        equations[stand_in.name] = Comparison("=", (stand_in, term))
        return stand_in

    head = head and head._replace(terms=tuple(map(plain, head.terms)))
    body = [c._replace(terms=tuple(map(plain, c.terms))) if isinstance(c, Atom) else c for c in body]
    rule = Rule(head, [*body, *equations.values()], name, text, start.place)
    if len(rule.body) > MAX_CONDITIONS:
        raise Refused(f"{start.place}: over {MAX_CONDITIONS} conditions", "split the rule", "syntax_error")
    _check_safety(rule)
    return rule


def _check_safety(rule: Rule) -> None:
    known = {name for atom in rule.atoms if not atom.negated for name in variables(atom.terms)}
    comparisons = [condition for condition in rule.body if isinstance(condition, Comparison)]
    while assigned := {found[0] for one in comparisons if (found := assignment(one, known))}:
        known |= assigned
    used = [name for condition in rule.body for name in needed_variables(condition)]
    unsafe = [name for name in (*variables(rule.head.terms if rule.head else ()), *used) if name not in known]
    if unsafe:
        name = min(unsafe, key=lambda name: name.startswith("("))
        raise Refused(
            f"{rule.place}: the variable {term_text(Variable(name), {})} is unsafe, as nothing gives it a value",
            "use it in a condition without `not`; under `not`, write _ for any value; quote a capitalised name",
            "unsafe_variable",
        )
