"""Random Datalog programs, and what clingo makes of them. Shares no code with the evaluator."""

import re
from math import isclose, prod
from typing import NamedTuple

import clingo

# A signature has a letter for each place: e for an entity, n for a number.
CONSTANTS = {"e": "abcde", "n": "01234"}
VARIABLES = {"e": "XYZ", "n": "NM"}
STORED = {"edge": "ee", "link": "ee", "boss": "ee", "weight": "en"}
ONE_VALUED = {"boss"}
SIGNATURES = ("", "e", "ee", "ee", "ee", "en", "een", "eee")


def atom(name, terms):
    return f"{name}({', '.join(terms)})" if terms else name


def plain(text):
    """An atom in the form that clingo prints."""
    return re.sub(r'[ "]', "", str(text)).lower()


def split(text):
    name, _, terms = text.partition("(")
    return name, terms[:-1].split(",") if terms else []


class Clause(NamedTuple):
    name: str
    head: str
    body: list
    aggregate: tuple = ()  # The function, the group's terms, and the aggregated variable.

    def text(self):
        return f"{self.name}: {self.head} :- {', '.join(self.body)}."

    def for_clingo(self):
        """The rule, and a `step` atom for each way in which its body holds."""
        serial = iter(range(99))
        body = [c if c.startswith("not ") else re.sub(r"\b_\b", lambda _: f"A{next(serial)}", c) for c in self.body]
        atoms = "".join(f"{c}," for c in body if c[0].islower() and not c.startswith("not "))
        conditions = ", ".join(body)
        if not self.aggregate:
            return f"""step({self.name}, {self.head}, ({atoms})) :- {conditions}.
                {self.head} :- {conditions}, not hidden({self.head})."""
        function, group, over = self.aggregate
        match = f"match_{self.name}(({''.join(f'{term},' for term in group)})"
        head = atom(split(self.head)[0], [*group, "R"])
        guard = f", {match}, _, _)" if any(map(str.isupper, group)) or function in ("min", "max") else ""
        counted = "V" if function == "count" else "V, T"
        return f"""{match}, {over}, ({atoms})) :- {conditions}.
            total({self.name}, {head}) :- R = #{function} {{ {counted} : {match}, V, T) }}{guard}.
            {head} :- total({self.name}, {head}), not hidden({head}).
            input({self.name}, {head}, T) :- total({self.name}, {head}), {match}, _, T)."""


def random_body(random, positive, negative):
    """Safe conditions in a random order, and the variables of each kind that they bind."""
    body, bound = [], {"e": [], "n": []}
    for _ in range(random.choice((1, 2, 2, 3))):
        name, terms = random.choice(sorted(positive)), []
        for kind in positive[name]:
            terms.append(random.choice([*VARIABLES[kind] * 4, "_", random.choice(CONSTANTS[kind])]))
            bound[kind] += terms[-1:] if terms[-1].isupper() else []
        body.append(atom(name, terms))
    if bound["n"] and random.random() < 0.5:
        operation = f"{random.choice(bound['n'])} {random.choice('+-*')} {known(random, bound, 'n')}"
        body += [f"K = {operation}", "K < 7", "K > -3"]
        bound["n"] += ["K", "K"]
    if (kinds := [kind for kind in bound if bound[kind]]) and random.random() < 0.3:
        kind, sign = random.choice(kinds), random.choice(("=", "!=", "<", "<=", ">", ">="))
        body.append(f"{random.choice(bound[kind])} {sign} {known(random, bound, kind)}")
    if random.random() < 0.35:
        name = random.choice(sorted(negative))
        body.append(
            "not " + atom(name, [known(random, bound, k) if random.random() < 0.8 else "_" for k in negative[name]])
        )
    random.shuffle(body)
    return body, bound


def known(random, bound, kind):
    return random.choice(bound[kind] if bound[kind] and random.random() < 0.9 else CONSTANTS[kind])


def random_program(random):
    """Clauses, and every relation's signature. `link` has both stored facts and rules."""
    clauses, lower = [], {name: kinds for name, kinds in STORED.items() if name != "link"}

    def add(head, body, aggregate=()):
        clauses.append(Clause(f"r{len(clauses)}", head, body, aggregate))

    for level in range(3):
        own = {f"d{level}{letter}": random.choice(SIGNATURES) for letter in "pq"[: random.randint(1, 2)]}
        own |= {"link": "ee"} if level == 0 else {}
        for name, kinds in own.items():
            for turn in range(random.randint(1, 3)):
                body, bound = random_body(random, lower | own if turn else lower, lower)
                add(atom(name, [known(random, bound, kind) for kind in kinds]), body)
            if kinds == "ee" and random.random() < 0.7:
                step = random.choice([other for other in lower | own if (lower | own)[other] == "ee"])
                first, second = random.sample([name, step], 2)
                add(f"{name}(X, Z)", [f"{first}(X, Y)", f"{second}(Y, Z)"])
        body, bound = random_body(random, lower, lower)
        if bound["n"] or bound["e"]:
            function = random.choice(("count", "sum", "min", "max")) if bound["n"] else "count"
            group = [known(random, bound, "e") for _ in range(random.randint(0, 1))]
            over = random.choice(bound["n"] or bound["e"])
            own[f"g{level}"] = "e" * len(group) + "n"
            add(atom(f"g{level}", [*group, f"{function}({over})"]), body, (function, group, over))
        lower |= own
    return clauses, lower


class Model:
    """What holds by clingo, each atom with its best confidence, found by a naive fixed point over clingo's steps."""

    def __init__(self, clauses, facts, hidden=(), goals=()):
        self.facts = {fact: confidence for fact, confidence in facts.items() if fact not in hidden}
        text = [f"{fact}." for fact in self.facts] + [f"hidden({one})." for one in hidden]
        control = clingo.Control(["--warn=none", "0"])
        control.add("base", [], "\n".join(text + [clause.for_clingo() for clause in (*clauses, *goals)]))
        control.ground([("base", [])])
        with control.solve(yield_=True) as models:
            (symbols,) = [model.symbols(atoms=True) for model in models]
        self.steps, self.inputs, holding = set(), {}, set()
        for symbol in symbols:
            name = symbol.name
            if name in ("step", "input", "total"):
                rule, head, *body = symbol.arguments
                parts = [tuple(map(str, one.arguments)) for one in body]
                if name == "step":
                    self.steps.add((str(rule), str(head), *parts))
                else:
                    self.inputs.setdefault((str(rule), str(head)), []).extend(parts)
            elif name != "hidden" and not name.startswith("match_"):
                holding.add(str(symbol))
        self.best = best = dict.fromkeys(holding, 0) | self.facts
        before = None
        while before != best:
            before = dict(best)
            offers = [(head, prod(best[part] for part in body)) for _, head, body in self.steps]
            for (_, head), inputs in self.inputs.items():
                offers.append((head, min((prod(best[part] for part in body) for body in inputs), default=1)))
            best.update((head, offer) for head, offer in sorted(offers) if head in best and offer > best[head])

    def check_proof(self, node):
        """Each step must be one that clingo found, and each leaf a fact. Returns how many nodes there were."""
        head, supports = plain(node["atom"]), node["supports"]
        assert node["holds"] and isclose(node["confidence"], self.best[head])
        if "omitted" in node:
            return 1
        if node["rule"] is None:
            assert not supports and isclose(node["confidence"], self.facts[head]) and ("id" in node or node["assumed"])
        elif (node["rule"], head) in self.inputs:
            assert isclose(node["confidence"], min((one["confidence"] for one in supports), default=1))
            is_joined = any(one["rule"] is None and "id" not in one and "assumed" not in one for one in supports)
            if is_joined and any("omitted" in one for one in supports):
                return 1
            matches = [one["supports"] if is_joined else [one] for one in supports]
            told = [tuple(plain(part["atom"]) for part in match) for match in matches]
            assert sorted(told) == sorted(self.inputs[node["rule"], head])
            supports = [part for match in matches for part in match]
        else:
            assert (node["rule"], head, tuple(plain(one["atom"]) for one in supports)) in self.steps
            assert isclose(node["confidence"], prod(one["confidence"] for one in supports))
        return 1 + sum(map(self.check_proof, supports))

    def matching(self, text):
        """The atoms that hold and fit one with constants and variables."""
        name, terms = split(re.sub(r'[ "]', "", text))
        found = []
        for holding in self.best:
            other, values = split(holding)
            pairs, seen = list(zip(terms, values, strict=False)), {}
            if other == name and all(t == "_" or (seen.setdefault(t, v) if t.isupper() else t) == v for t, v in pairs):
                found.append(holding)
        return found

    def check_failure(self, node):
        """Each condition that is said to fail must be false."""
        text = node["atom"]
        assert not node["holds"] and node["reason"]
        if text.startswith("not "):
            assert self.matching(text[4:]) and (node["supports"] or node["omitted"])
        elif "comparison" in node["reason"]:
            assert not eval(re.sub("([a-e])", r"'\1'", text).replace(" = ", " == "))
        elif "aggregate" not in node["reason"]:
            assert not self.matching(text)
        for support in node["supports"]:
            self.check_proof(support)
        for failed in node.get("failed", ()):
            self.check_failure(failed)
