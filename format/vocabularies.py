"""Ready-made sets of predicates, so that writers who never met choose the same names."""

from typing import Any, NamedTuple

from pail.format.definition import Definition
from pail.format.errors import Refused, excerpt
from pail.format.values import text_key


class Vocabulary(NamedTuple):
    name: str
    description: str
    definitions: tuple[Definition, ...]

    def as_dict(self) -> dict[str, Any]:
        predicates = [definition.predicate for definition in self.definitions]
        return {"name": self.name, "description": self.description, "predicates": predicates}


def _one(name: str, description: str, aliases: str = "", type: str | None = "string") -> Definition:
    return Definition(name, type, "one", description, aliases=tuple(sorted(aliases.split())))


def _many(name: str, description: str, aliases: str = "", type: str | None = "string") -> Definition:
    return _one(name, description, aliases, type)._replace(cardinality="many")


_PERSONAL = (
    _one("birthday", "the day when someone was born", "birth_date birthdate born_on date_of_birth"),
    _one("pronouns", "the pronouns that someone goes by", "preferred_pronouns"),
    _one("hometown", "the place where someone grew up", "grew_up_in home_town"),
    _one("address", "the street address where someone gets their post", "home_address street_address"),
    _many("email", "an email address", "e_mail email_address emails has_email"),
    _many("phone", "a telephone number", "mobile_number phone_number telephone"),
    _one("job_title", "occupation: what someone does for a living", "job occupation profession works_as"),
    _one("partner", "spouse: someone's husband, wife or partner", "husband married_to spouse wife"),
    _many("child", "someone's son or daughter", "children has_child has_children kid kids"),
    _many("parent", "someone's mother or father", "has_parent parents"),
    _many("sibling", "someone's brother or sister", "has_sibling siblings"),
    _many("friend", "a friend of someone", "friends friends_with has_friend"),
    _many("pet", "an animal that someone keeps at home", "has_pet owns_pet pets"),
    _many("speaks", "a human language that someone knows", "languages_spoken speaks_language spoken_language"),
    _many("hobby", "a pastime, sport or interest", "has_hobby hobbies interested_in interests"),
    _many("medication", "a medicine or drug that someone takes", "medications medicine takes_medication"),
    _many("health_condition", "an illness, injury or disability", "diagnosed_with medical_condition"),
    _many("dietary_restriction", "food that someone cannot or will not eat", "cannot_eat dietary_restrictions"),
    _many("vehicle", "a car, bike or other vehicle that someone has", "car drives vehicles"),
    _many("preference", "how someone wants things to be done", "preferences prefers"),
)
_CODING = (
    _many("gotcha", "a pitfall: something surprising that causes mistakes", "caveat gotchas pitfall pitfalls"),
    _many("convention", "a rule of style or practice in the code", "coding_convention coding_standard conventions"),
    _many("decision", "a choice that was made, and why", "decided decisions design_decision"),
    _many("todo", "work that is still to be done", "action_item to_do todos"),
    _many("known_issue", "a bug or limit that is not fixed yet", "known_bug known_issues"),
    _many("depends_on", "a library or service that something needs", "dependencies dependency"),
    _one("build_command", "the command that builds the project", "build_cmd how_to_build"),
    _one("test_command", "the command that runs the tests", "how_to_test run_tests test_cmd"),
    _one("lint_command", "the command that checks the code's style", "how_to_lint lint_cmd"),
    _one("run_command", "the command that starts the program", "how_to_run run_cmd start_command"),
    _one("package_manager", "the tool that installs dependencies", "pkg_manager uses_package_manager"),
    _one("test_framework", "the library that the tests are written with", "test_runner testing_framework"),
    _one("ci_system", "the service that runs continuous integration", "ci ci_platform ci_provider"),
    _one("repository", "where the source code is kept", "repo repo_url repository_url"),
    _one("default_branch", "the branch that changes are merged into", "main_branch primary_branch"),
)
_TEAM = (
    _one("reports_to", "someone's manager or boss", "boss has_manager manager", "ref"),
    _many("member_of", "a team or group that someone belongs to", "belongs_to_team on_team", "ref"),
    _many("works_on", "a project that someone spends time on", "contributes_to working_on", "ref"),
    _one("owned_by", "the person or team that answers for something", "has_owner owner", "ref"),
    _many("responsible_for", "a duty that someone has", "in_charge_of responsibilities responsibility"),
    _many("skill", "something that someone is good at", "expert_in expertise skills"),
    _one("working_hours", "when someone is at work", "work_hours"),
    _one("status", "the state that a project or task is in", "current_status project_status"),
    _one("deadline", "when something is due", "due_by due_date due_on"),
    _many("blocked_by", "what stops something from going ahead", "blocker blockers waiting_on"),
)
VOCABULARIES = (
    Vocabulary("personal", "a person's life, family and health", _PERSONAL),
    Vocabulary("coding", "a codebase, and how to work in it", _CODING),
    Vocabulary("team", "people and projects at work", _TEAM),
)

# A vocabulary changes no definition, so these are not made aliases. `lint` and `maintain` suggest them.
_STARTER_SYNONYMS = {
    "name": "called full_name",
    "lives_in": "city current_city home_city residence resides_in",
    "timezone": "tz",
    "works_at": "company employed_at employed_by employer works_for",
    "allergic_to": "allergies allergy",
    "likes": "enjoys loves",
    "dislikes": "hates",
    "prefers_editor": "code_editor editor ide text_editor",
    "uses_technology": "tech_stack technologies",
    "deployment_target": "deployed_on deployed_to deploys_to hosted_on",
}


def usual_names() -> dict[str, str]:
    """Names that writers often choose, each with the predicate that the starter set or a vocabulary has for it."""
    names = {other: name for name, others in _STARTER_SYNONYMS.items() for other in others.split()}
    return names | {alias: one.predicate for each in VOCABULARIES for one in each.definitions for alias in one.aliases}


def vocabulary(name: str) -> Vocabulary:
    for one in VOCABULARIES:
        if isinstance(name, str) and one.name == text_key(name):
            return one
    known = ", ".join(one.name for one in VOCABULARIES)
    raise Refused(f"there is no vocabulary {excerpt(name)}", f"choose from {known}", "unknown_vocabulary")
