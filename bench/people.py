"""Invented facts about invented people, the same for the same seed."""

import random
from collections.abc import Iterator
from typing import Any, NamedTuple

_SYLLABLES = [c + v for c in "b d f g h k l m n p r s t v z br ch dr sh th".split() for v in "a e i o u".split()]  # noqa: SIM905


def _words(text: str) -> list[str]:
    return [word.replace("_", " ") for word in text.split()]


class Topic(NamedTuple):
    values: list[Any]
    questions: list[str]


# All are starter predicates that hold one value.
TOPICS = {
    "lives_in": Topic(
        _words(
            "Oslo Lima Porto Kyoto Accra Quito Perth Tunis Hanoi Leeds Cairo Dakar Izmir Cork Graz Pune Austin Turin"
        ),
        ["Where does {} live?", "Which city is {} based in?", "What is {}'s home town?"],
    ),
    "prefers_editor": Topic(
        _words("vim emacs helix nano zed kakoune neovim VS_Code Sublime_Text IntelliJ"),
        ["Which editor does {} prefer?", "What does {} write code in?", "What is {}'s IDE?"],
    ),
    "diet": Topic(
        _words("vegan vegetarian omnivore pescatarian keto halal kosher paleo"),
        ["What is {}'s diet?", "What does {} eat?", "Does {} have any dietary needs?"],
    ),
    "works_at": Topic(
        [
            f"{a} {b}"
            for a in _words("Amber Birch Cobalt Delta Ember Flint Granite Harbor")
            for b in _words("Labs Bank Foods Media")
        ],
        ["Where does {} work?", "Who is {}'s employer?", "Which company is {} with?"],
    ),
    "daily_step_goal": Topic(
        list(range(2000, 20000, 250)),
        ["What is {}'s step goal?", "How many steps does {} aim for?", "How far does {} walk each day?"],
    ),
}


def name_of(number: int) -> str:
    """Distinct for each number below ten million. A thousand given names are shared, and family names are too."""
    mixed = number * 7_368_787 % 10_000_000
    given, family = mixed % 1000, mixed // 1000
    first = _SYLLABLES[given % 100] + _SYLLABLES[given // 100 * 7] + "n"
    return f"{first.title()} {(_SYLLABLES[family % 100] + _SYLLABLES[family // 100] + 'rk').title()}"


def facts(count: int, corrected_share: float = 0.0, seed: int = 0) -> Iterator[dict[str, Any]]:
    """`count` facts, one a topic for each person. A corrected one is followed by another value for it."""
    dice = random.Random(seed)
    topics = list(TOPICS.items())
    for number in range(count):
        predicate, topic = topics[number % len(topics)]
        subject = name_of(number // len(topics))
        for value in dice.sample(topic.values, 2 if dice.random() < corrected_share else 1):
            yield {"subject": subject, "predicate": predicate, "value": value}
