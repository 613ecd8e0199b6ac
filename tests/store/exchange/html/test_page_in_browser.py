"""The HTML export in headless Chromium. Every test also fails if the page makes a request or logs an error."""

import json
import os
import random
import subprocess
from itertools import combinations, permutations
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from pail import Memory
from pail.format.records import short_id
from pail.format.turns import turn_record
from pail.store.exchange.formats.html import rows
from tests.browser import DESKTOP, PHONE, chromium, chromium_path

TABS = ("", "subjects", "links", "conclusions", "review", "chats")
HOSTILE = [
    "</script><script>window.ran = 1</script>",
    "<!--<script>",
    '<img src="probe.png" onerror="window.ran = 1">',
    "javascript:window.ran=1",
    "[a](javascript:window.ran=1) $script ${data} &amp; %zz #/x",
    "__proto__",
]


@pytest.fixture(scope="module")
def browser():
    if not chromium_path():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on the PATH")
    with chromium() as started:
        yield started


@pytest.fixture
def opened(browser, memory, tmp_path):
    """Exports the memory, and opens the page at an address."""
    file, pages, requests, errors = tmp_path / "memory.html", [], [], []

    def open_page(address="", device=DESKTOP, **options):
        memory.export(file)
        pages.append(page := browser.new_page(**device, **options))
        page.on("request", lambda request: requests.append(request.url.partition("#")[0]))
        page.on("pageerror", errors.append)
        page.on("console", lambda message: errors.append(message.text))
        page.goto(f"{file.as_uri()}#/{address}")
        return page

    open_page.errors = errors
    yield open_page
    for page in pages:
        page.close()
    assert (set(requests), errors) == ({file.as_uri()}, [])


@pytest.fixture
def life(memory):
    memory.remember("Maya", "lives_in", "Lisbon", at="2020-03-01")
    home = memory.remember("Maya", "lives_in", "Tromsø", at="2023-05-02", evidence="We moved up north.")
    memory.remember("Maya", "lives_in", "Quito", starts="2099-01-01")
    memory.remember("Maya", "timezone", "CET", because=[home.id])
    old = memory.remember("Maya", "drives", "a van", at="2021-01-01")
    memory.remember("Maya", "rides", "a bicycle", replaces=[old.id])
    memory.remember("Maya", "diet", "vegetarian")
    memory.remember("Maya", "diet", "vegan", pending=True)
    memory.remember("Maya", text="Orders crème brûlée", meta={"section": "Dessert", "outer_sections": ["Food"]})
    memory.remember("user", text="User: is the bicycle mended?", kind="turn", thread="monday")
    for name in ("Maya", "Tomas"):
        memory.remember(name, "works_at", "Harbor Foods")
    memory.rules_add("peers: peer(A, B) :- works_at(A, C), works_at(B, C), A != B.\nsocial(A) :- peer(A, _).")


def visit(page, address):
    page.evaluate(
        "(hash) => hash === location.hash || new Promise((done) => { onhashchange = done; location.hash = hash })",
        f"#/{address}",
    )


def open_details(page, name):
    page.get_by_role("button", name=f"details of {name}").first.click()


def open_everything(page):
    page.evaluate("document.querySelectorAll('summary, .when').forEach((one) => one.click())")


def section(page, title):
    return page.locator("section", has=page.get_by_role("heading", name=title))


def test_a_subject_has_its_facts_notes_and_timelines(life, opened):
    page = opened("subject/Maya")
    expect(page.locator(".topic")).to_have_text(["Food › Dessert"])
    expect(section(page, "No longer believed").locator(".value")).to_have_text(["a van", "Lisbon"])
    open_details(page, "lives in Tromsø")
    expect(page.locator(".timeline .what")).to_have_text(["Quito", "Tromsø", "Lisbon"])
    expect(page.locator(".period")).to_have_text(
        ["from 1 Jan 2099 · scheduled", "since 2 May 2023", "1 Mar 2020 – 2 May 2023 · replaced"]
    )
    expect(page.locator(".panel .reasons")).to_contain_text("We moved up north.")
    open_details(page, "lives in Tromsø")
    open_details(page, "rides")
    expect(page.locator(".timeline .what")).to_have_text(["a bicycle", "drives a van"])


def test_a_note_without_a_heading_does_not_show_under_another_one(memory, opened):
    memory.remember("user", text="Allergic to peanuts", meta={"section": "Mira"})
    memory.remember("user", text="Plays the cello")
    page = opened("subject/user")
    expect(page.locator(".topic, .value")).to_have_text(["Plays the cello", "Mira", "Allergic to peanuts"])


def test_a_conclusion_opens_step_by_step_down_to_the_facts(life, opened):
    page = opened("conclusions")
    open_details(page, "social")
    section(page, "social").locator(".reasons .when").click()
    expect(page.locator(".reasons .reasons > li")).to_contain_text(
        ["Maya works at Harbor Foods", "Tomas works at Harbor Foods", '"Maya" != "Tomas"']
    )
    open_details(page, "timezone")
    expect(section(page, "Resting on").locator(".reasons")).to_contain_text("Maya lives in Tromsø")


def test_review_chats_and_the_graph(life, memory, opened):
    page = opened()
    expect(page.locator("main")).not_to_contain_text("mended")
    page.get_by_role("link", name="1 proposal to review").click()
    expect(page.locator(".card")).to_contain_text("Would endvegetarian")
    expect(page.locator(".card")).to_contain_text(f"pending accept {memory.pending_list()[0].id}")
    visit(page, "chats")
    page.locator("summary").click()
    expect(page.locator(".value")).to_have_text("is the bicycle mended?")
    visit(page, "links")
    expect(page.locator(".edge-label")).to_have_text(["works at", "works at"])
    page.locator(".node", has_text="Harbor Foods").click()
    expect(section(page, "Linked from").locator(".belief")).to_contain_text(["Maya", "Tomas"])


def test_search_keeps_the_past_and_chats_apart_and_ignores_accents(life, opened):
    page = opened()
    box = page.get_by_role("searchbox")
    box.fill("CREME maya")
    expect(page.locator(".value")).to_have_text(["Orders crème brûlée"])
    box.fill("lives_in")
    expect(section(page, "Beliefs").locator(".value")).to_have_text(["Tromsø", "Quito"])
    expect(section(page, "No longer believed").locator(".value")).to_have_text(["Lisbon"])
    box.fill("bicycle")
    expect(section(page, "Chat turns").locator("mark")).to_have_text("bicycle")
    box.fill("(.*[")
    expect(page.locator("h1")).to_have_text("No results")
    page.go_back()
    expect(page.locator("h1")).to_contain_text("beliefs about")


def test_the_keyboard_alone_searches_opens_and_pages(life, memory, opened):
    memory.remember_batch({"subject": "Zed", "predicate": "likes", "value": f"thing {n}"} for n in range(60))
    page = opened()
    page.keyboard.press("/")
    page.keyboard.type("lisbon")
    for key in ("Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(":focus")).to_have_attribute("aria-expanded", "true")
    expect(page.locator(".timeline")).to_be_visible()
    for key in ("Shift+Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("h1")).to_have_text("Maya")
    for key in ("/", "z", "Escape"):
        page.keyboard.press(key)
    expect(page.locator("h1")).to_have_text("Maya")
    visit(page, "subject/Zed")
    page.get_by_role("button", name="Show more (10 left)").press("Enter")
    expect(page.locator(".belief")).to_have_count(60)
    expect(page.locator(".when").nth(50)).to_be_focused()


def test_nothing_is_wider_than_a_phone(life, memory, opened):
    memory.remember("W" * 150, "works_at", "M" * 150)
    memory.remember("Maya", "p" * 60, "x" * 900)
    page = opened(device=PHONE)
    for address in (*TABS, "subject/Maya", "subject/" + "W" * 150, "search/w"):
        visit(page, address)
        open_everything(page)
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"], address


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_colours_follow_the_system_and_the_button(opened, scheme):
    page = opened(color_scheme=scheme)
    expect(page.locator("h1")).to_have_text("Nothing is remembered yet")

    def is_dark():
        return page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0] < 128")

    assert is_dark() == (scheme == "dark")
    page.get_by_role("button", name="Dark colours").click()
    assert is_dark() == (scheme == "light")


def test_stored_text_stays_text(memory, opened):
    for text in HOSTILE:
        memory.remember(text, "works_at", text + " Ltd", evidence=text, kind=text, meta={text: text})
        memory.remember(text, text=text + "!", meta={"section": text})
        memory.remember(text, text=text + "?", kind="turn", thread=text)
        memory.remember(text, "diet", text, pending=True, meta={"reason": text})
    memory.remember("signs", "name", "safe\u202egpj.exe\x1b[31m\U000e0041")
    memory.remember("signs", "diet", "keto", pending=True, id="$(date)")
    memory.rules_add("employs(Y, X) :- works_at(X, Y).")
    page = opened()
    for address in (*TABS, "search/script", *(f"subject/{quote(text, safe='')}" for text in HOSTILE)):
        visit(page, address)
        open_everything(page)
        assert page.evaluate("[window.ran, document.scripts.length, document.images.length]") == [None, 2, 0]
        assert page.locator("a:not([href^='#/'])").count() == 0
    visit(page, "subjects")
    for text in HOSTILE:
        page.get_by_role("link", name=text, exact=True).click()
        expect(page.locator("h1")).to_have_text(text)
        expect(page.locator(".notes .value")).to_contain_text([text + "!"])
        visit(page, "subjects")
    visit(page, "subject/signs")
    expect(page.locator(".value")).to_have_text("safe⟨U+202E⟩gpj.exe⟨U+001B⟩[31m⟨U+E0041⟩")
    visit(page, "review")
    expect(page.locator("main")).not_to_contain_text("accept $(date)")


def test_the_policy_refuses_a_request_and_markup(opened):
    page = opened()
    assert page.evaluate("fetch('data:,probe').then(() => 'fetched', () => 'refused')") == "refused"
    assert page.evaluate("() => { try { document.body.innerHTML = '<b>' } catch { return 'refused' } }") == "refused"
    assert any("default-src 'none'" in error for error in opened.errors)
    opened.errors.clear()


def test_the_page_says_what_it_left_out(life, opened, monkeypatch):
    monkeypatch.setattr(rows, "MAX_TURNS", 0)
    expect(section(opened(), "Left off this page")).to_contain_text("list --kind turn gives them all")


def test_pins_are_listed_and_marked_and_follow_a_correction(memory, opened):
    old = memory.remember(text="Never push to master.", pin=True)
    memory.remember("api", "goal", "ship", pin=True)
    memory.remember("api", "name", "Shop")
    memory.remember(text="Never push to main.", replaces=[old.id])
    page = opened()
    expect(section(page, "Pinned").locator(".statement")).to_have_text(
        ["note Never push to main. pinned was Never push to master.", "api goal ship pinned"]
    )
    visit(page, "subject/api")
    expect(page.locator(".statement")).to_have_text(["ship pinned", "Shop"])


def test_the_latest_changes_are_those_of_the_log(memory, opened):
    memory.remember("bo", "lives_in", "Lima", at="2018-06-15T12:00Z")
    memory.remember("bo", "lives_in", "Lima")
    memory.forget(id=memory.remember("bo", "lives_in", "Quito", starts="2099-06-15T12:00Z").id)
    for text in ("Hello", "Goodbye"):
        memory.remember(text=text, kind="turn", thread="monday")
    memory.undo(memory.remember("bo", "diet", "keto").write)
    page = opened(timezone_id="UTC")
    expect(page.locator(".change")).to_have_text(["ended", "began", "called off", "scheduled", "confirmed", "began"])
    expect(page.locator(".write")).to_contain_text(
        ["undo", "undone", "2 chat turns", "Quito", "from 15 Jun 2099", "Lima", "from 15 Jun 2018"]
    )
    newest = memory.log()[0]
    expect(page.locator(".write").first).to_contain_text(newest.recorded_at[11:16])
    page.get_by_role("searchbox").fill(newest.write)
    expect(page.locator(".write mark")).to_have_text(newest.write)


@pytest.mark.parametrize(("zone", "day"), [("Europe/Berlin", "1 Jan 2018"), ("America/Lima", "31 Dec 2017")])
def test_times_are_in_the_readers_zone(memory, opened, zone, day):
    memory.remember("bo", "lives_in", "Berlin", at="2018-01-01T00:00+01:00")
    page = opened("subject/bo", timezone_id=zone)
    expect(page.locator(".when")).to_have_text(day)
    expect(page.locator("footer")).to_contain_text(zone)


def test_search_shows_what_it_matched(memory, opened):
    first = memory.remember("robert", "lives_in", "Tromsø")
    memory.remember("Ola", text="😀 Łódź, Straße, Ærø, Diyarbakır, Zoe\u0308", meta={"section": "Travels"})
    memory.remember("Ola", "hobby", "chess")
    proposal = memory.remember("Ola", "diet", "keto", pending=True)
    memory.rename_subject("robert", "bob")
    memory.rename_predicate("hobby", "pastime")
    page = opened()
    for query, marks in {
        short_id(first.id): [first.id],
        f"[{short_id(proposal.id)}]": [proposal.id],
        "tromso": ["Tromsø"],
        "lodz STRASSE aero diyarbakir zoë": ["Łódź", "Straße", "Ærø", "Diyarbakır", "Zoe\u0308"],
        "robert": ["robert", "robert"],
        "hobby": ["hobby"],
        "lives_in": ["lives", "in"],
        "travels": ["Travels"],
        "keto": ["keto"],
    }.items():
        page.get_by_role("searchbox").fill(query)
        expect(page.locator("mark")).to_have_text(marks)


def test_a_proposal_shows_its_start_and_its_command_works_from_anywhere(memory, opened, tmp_path):
    memory.remember("bo", "lives_in", "Quito", starts="2099-06-15T12:00Z", pending=True)
    page = opened("review", timezone_id="UTC")
    expect(page.locator(".card .statement")).to_contain_text("from 15 Jun 2099, 12:00")
    command = page.locator(".card code").first.inner_text()
    env = {name: value for name, value in os.environ.items() if name != "PAIL_STORE"}
    subprocess.run(command, shell=True, check=True, cwd=tmp_path, env=env)
    assert memory.pending_list() == []


def test_review_says_what_it_covers_and_what_waits_elsewhere(store, opened):
    Memory(store, agent="planner").remember("bo", "diet", "keto", pending=True)
    page = opened("review")
    expect(page.locator(".lead")).to_contain_text("without what agents keep for themselves")
    expect(page.locator(".notice")).to_contain_text("The agent planner has 1 proposal")
    expect(page.locator(".notice code")).to_contain_text("pending list --agent planner")


def test_a_scheduled_value_that_was_called_off_has_no_period(memory, opened):
    memory.forget(id=memory.remember("bo", "lives_in", "Quito", starts="2099-06-15T12:00Z").id)
    page = opened("subject/bo", timezone_id="UTC")
    expect(page.locator(".tag")).to_have_text("called off")
    open_details(page, "lives in")
    expect(page.locator(".period")).to_have_text("was to start 15 Jun 2099 · called off")


def test_back_returns_to_the_place_that_was_left(memory, opened):
    memory.remember_batch({"subject": f"P{n}", "predicate": "works_at", "value": "Acme"} for n in range(70))
    page = opened("links")
    page.get_by_role("button", name="Show more").click()
    page.locator(".when").nth(60).click()
    link = page.locator(".belief.open a").first
    link.scroll_into_view_if_needed()
    top = page.evaluate("scrollY")
    link.click()
    expect(page.locator("h1")).to_contain_text("P")
    assert page.evaluate("scrollY") == 0 < top
    page.go_back()
    expect(link).to_be_focused()
    assert page.evaluate("scrollY") == top


def test_a_chat_shows_who_spoke(memory, opened):
    memory.remember_batch(turn_record("monday", *turn) for turn in (("user", "Ready?"), ("assistant", "Yes.")))
    page = opened("chats")
    page.locator("summary").click()
    expect(page.locator(".speaker, .value")).to_have_text(["User", "Ready?", "Assistant", "Yes."])


@pytest.mark.parametrize("device", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_no_two_labels_of_a_small_graph_meet(memory, opened, device):
    names, dice = ["checkout", "payments service", "ledger", "Ingrid", "Sentry", "Harbor Foods"], random.Random(0)
    predicates = ["depends_on", "is_maintained_by", "reports_errors_to"]
    for predicate in predicates:
        memory.schema_set(predicate, type="ref", cardinality="many")
    for one, other in dice.sample(list(permutations(names, 2)), 10):
        memory.remember(one, dice.choice(predicates), other)
    shown = opened("links", device).locator(".node rect, .edge-label:visible")
    boxes = shown.evaluate_all("(all) => all.map((one) => one.getBoundingClientRect().toJSON())")
    assert len(boxes) == len(names) + 10
    for a, b in combinations(boxes, 2):
        assert a["right"] <= b["left"] or b["right"] <= a["left"] or a["bottom"] <= b["top"] or b["bottom"] <= a["top"]


def test_what_is_not_the_users_word_is_marked_with_how_it_came(memory, store, opened):
    memory.remember("api", "diet", "none")
    memory.remember("api", "goal", "ship", source="agent_inferred")
    line = {"id": "a1", "recorded_at": "2020-01-01T00:00:00Z", "subject": "api", "predicate": "name", "value": "Shop"}
    line |= {"source": "tool_result", "via": "import", "author": "Ingrid"}
    (store / "wal" / "by-a-script.jsonl").write_text(json.dumps(line) + "\n")
    page = opened("subject/api")
    expect(page.locator(".statement")).to_have_text(["none", "ship inferred", "Shop from a tool by Ingrid"])
    open_details(page, "name")
    expect(page.locator(".details")).to_contain_text("From a tool · by Ingrid · via import")
    visit(page, "")
    expect(page.locator(".write .source")).to_have_text(["inferred", "from a tool"])
    expect(page.locator(".write").last).to_contain_text("by Ingrid via import")
