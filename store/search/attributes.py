"""Common attributes that have one value at a time, and the words that show a statement to be about one.

"I work at Acme" and "Started my new job at Initech" share no word, and a small model finds them little alike.
"""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from pail.store.indexes import words

# A line is the words for an attribute, and after a bar some of its values. An underscore joins a phrase.
# Values that are also everyday words, such as Go and Teams, are left out.
_ATTRIBUTES = """
live_in live_at reside relocated moved_to moved_into moved_in based_in works_from apartment city location residence
work_at work_for my_job new_job a_job employer employed hired_by laid_off workplace
work_as my_job new_job a_job occupation profession career job_title promoted role
manager boss report_to supervisor
married engaged dating single divorced broke_up girlfriend boyfriend fiance fiancee spouse separated
roommate flatmate housemate live_alone live_with moved_in_with
car drive vehicle | honda toyota ford tesla kia hyundai subaru volvo bmw audi mazda nissan volkswagen vw skoda prius
commute to_work to_the_office
phone mobile_number smartphone | iphone pixel galaxy android oneplus
laptop computer | macbook thinkpad xps chromebook
diet meat | vegan vegetarian pescatarian keto paleo omnivore carnivore
caffeine | coffee tea espresso latte matcha decaf
alcohol sober teetotal wine beer drinking
smoke cigarette vape nicotine
weigh weight kg lbs
salary earn wage pay_rise a_raise income
wake get_up alarm
medication prescribed prescription dose mg
school university college majoring major studying enrolled graduated
bank banking current_account checking_account
timezone time_zone tz
email email_address
deadline due
editor ide | vim neovim emacs vscode vs_code zed helix intellij pycharm sublime jetbrains
shell | bash zsh nushell powershell
os operating_system distro | ubuntu debian fedora macos nixos arch_linux windows_10 windows_11
browser | chrome firefox safari
deploy deployment hosted hosting | heroku fly_io vercel netlify aws gcp azure gke eks ecs kubernetes ec2 fargate
database db datastore | postgres postgresql mysql mariadb sqlite mongodb mongo dynamodb cockroachdb cassandra
orm | sqlalchemy prisma drizzle typeorm sequelize hibernate
cache caching | redis memcached valkey
queue broker | rabbitmq kafka sqs nats celery sidekiq
ci pipeline continuous_integration | jenkins circleci travis github_actions gitlab_ci buildkite teamcity
package_manager | npm yarn pnpm bun
package_manager | pip poetry uv pipenv conda pdm
linter lint formatter formatted formatting | flake8 pylint ruff yapf
linter lint formatter formatted formatting | eslint prettier biome tslint
test_runner test_framework | jest vitest mocha jasmine
test_runner test_framework | pytest unittest
e2e end_to | cypress playwright selenium puppeteer
bundler bundled | webpack vite esbuild rollup turbopack
frontend_framework | react vue svelte angular
web_framework | django flask fastapi
css styling | sass scss tailwind styled_components bootstrap
api_style | graphql grpc rest_api trpc
auth authentication authenticate | jwt oauth auth0 okta keycloak cognito session_cookies
monitoring observability | datadog prometheus new_relic honeycomb splunk
infrastructure_as | terraform pulumi cloudformation cdk opentofu
payment | stripe braintree paypal adyen paddle
indent indentation | tabs spaces
tracker tickets | jira trello asana clickup github_issues
chat | slack discord microsoft_teams mattermost
video_calls | zoom google_meet webex skype
wiki notes_app | confluence notion obsidian evernote onenote logseq
streaming | spotify apple_music deezer youtube_music
"""


class _Term(NamedTuple):
    attribute: int
    is_value: bool


@cache
def _terms() -> dict[str, list[_Term]]:
    terms: dict[str, list[_Term]] = {}
    for attribute, line in enumerate(_ATTRIBUTES.strip().splitlines()):
        names, _, values = line.partition("|")
        for is_value, phrases in ((False, names), (True, values)):
            for phrase in phrases.split():
                terms.setdefault(" ".join(words.stems(phrase)), []).append(_Term(attribute, is_value))
    return terms


def mentions(stems: Sequence[str], *, whole: bool = False) -> dict[int, set[str]]:
    """The attributes that a text speaks of, by their line, and for each the values that it names.

    With `whole`, only a phrase that is all of the text counts.
    """
    found, terms = dict[int, set[str]](), _terms()
    threes = (stems[start : start + 3] for start in range(len(stems) - 2))
    phrases = {" ".join(stems)} if whole else {*stems, *map(" ".join, pairwise(stems)), *map(" ".join, threes)}
    for phrase in terms.keys() & phrases:
        for term in terms[phrase]:
            found.setdefault(term.attribute, set()).update([phrase] if term.is_value else [])
    return found
