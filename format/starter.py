"""The definitions that a new store starts with."""

from pail.format.definition import Definition
from pail.format.records import Record, finish
from pail.format.times import EARLIEST

TASK_PREDICATES = ("goal", "plan", "progress", "next_step")
STARTER = (
    Definition("note", "string", "many", "free text"),
    Definition("name", "string", "one", "what someone is called"),
    Definition("lives_in", "string", "one", "home: the city or place where someone lives"),
    Definition("timezone", "string", "one", "the time zone that someone is in"),
    Definition("works_at", "ref", "one", "employer: the company where someone has a job"),
    Definition("diet", "string", "one", "what someone eats: their diet or way of eating"),
    Definition("allergic_to", "string", "many", "allergy: a food or substance to avoid"),
    Definition("likes", "string", "many", "something enjoyed, loved or favourite", excludes=("dislikes",)),
    Definition("dislikes", "string", "many", "something hated or not enjoyed", excludes=("likes",)),
    Definition("daily_step_goal", "number", "one", "how many steps to walk each day"),
    Definition("prefers_editor", "string", "one", "the text editor or IDE used to write code"),
    Definition("uses_technology", "string", "many", "a programming language, framework, database or tool in use"),
    Definition("deployment_target", "string", "one", "the hosting platform where software is deployed and runs"),
    Definition("same_as", "ref", "many", "another name for the same subject"),
    Definition("mentions", "ref", "many", "another subject that this one's facts or notes name"),
    Definition("goal", "string", "one", "what the current task is meant to achieve"),
    Definition("plan", "string", "one", "how the current task will be done"),
    Definition("progress", "string", "one", "how far the current task has come"),
    Definition("next_step", "string", "one", "what to do next in the current task"),
)


def starter_records() -> list[Record]:
    """With fixed ids and the earliest time, so that merging in a fresh store never undoes a user's definition."""
    return [finish({"id": f"starter-{one.predicate}", **one.to_record(), "recorded_at": EARLIEST}) for one in STARTER]
