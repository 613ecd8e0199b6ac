"""The HTML export in headless Chromium. Every test also fails if the page makes a request or logs an error."""

import os
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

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
    expect(page.locator(".card")).to_contain_text(f"pail pending accept {memory.pending_list()[0].id}")
    visit(page, "chats")
    page.locator("summary").click()
    expect(page.locator(".value")).to_have_text("User: is the bicycle mended?")
    visit(page, "links")
    expect(page.locator(".edge text")).to_have_text(["works at", "works at"])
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
    expect(section(opened(), "Left off this page")).to_contain_text("pail list --kind turn gives them all")
