// A belief as one line, which opens to its timeline, its reasons and its details.

const STATUSES = {
  scheduled: "scheduled",
  derived: "concluded",
  replaced: "replaced",
  retracted: "forgotten",
  expired: "expired",
  unsupported: "lost its reasons",
  outdated: "outdated",
  shadowed: "overridden in this project",
};
const SOURCES = { user_stated: "Stated by the user", agent_inferred: "Inferred by an agent", tool_result: "From a tool" };
const SOURCE_TAGS = { agent_inferred: "inferred", tool_result: "from a tool" };
const EXCERPT_CHARS = 280;

const statusOf = (row) => (isCalledOff(row) ? "called off" : row.forgotten ? "forgotten" : (STATUSES[row.status] ?? row.status));
const toneOf = (row) => (hasEnded(row) || row.status === "shadowed" ? "ended" : (row.status ?? "active"));
const subjectAddress = (subject) => `#/subject/${encodeURIComponent(subject.name)}`;
const subjectLink = (subject, words = []) =>
  html("a", { href: subjectAddress(subject) }, html("bdi", marked(subject.name, words)));

// A long text from just before the first word that was searched for.
function excerpt(text, words = [], length = EXCERPT_CHARS) {
  if (text.length <= length) return text;
  const found = placesOf(text, words)[0]?.[0] ?? 0;
  const start = found > length / 2 ? found - 60 : 0;
  const part = text.slice(start, start + length).replace(/^\p{Cs}|\p{Cs}$/gu, "");
  return (start ? "…" : "") + part + (start + length < text.length ? "…" : "");
}

// Whatever is not the user's own word is marked.
function sourceTag({ source = "user_stated" }) {
  return source !== "user_stated" && html("span.tag.source", SOURCE_TAGS[source] ?? source);
}

const authorOf = (row) => row.author && ["by ", html("bdi", row.author)];
const viaOf = (row) => row.via && ["via ", html("bdi", row.via)];
const remark = (content) => content && html("span.remark", content);
const storeTag = (row) => row.store && html("span.tag.store", row.store);
const spacedOut = (...parts) => parts.map((part) => part && [" ", part]);

// A turn's text starts with its speaker, who is shown apart.
const speakerOf = (row) => capitalized(row.subject.name);
const spoken = (row) => (row.value.startsWith(`${speakerOf(row)}: `) ? row.value.slice(speakerOf(row).length + 2) : row.value);

function remarks(row) {
  const before = (row.replaced ?? []).filter((old) => !old.forgotten);
  const former = (old) => (old.predicate === row.predicate ? "" : `${spaced(old.predicate)} `) + old.value;
  return spacedOut(
    row.pinned && html("span.tag.pinned", "pinned"),
    row.status && html(`span.tag.${toneOf(row)}`, statusOf(row)),
    !(isTurn(row) && row.subject.name === "assistant") && sourceTag(row),
    !isTurn(row) && storeTag(row),
    remark(authorOf(row)),
    row.confidence < 1 && html("span.remark", `${percent(row.confidence)} sure`),
    row.valid_to && !hasEnded(row) && html("span.remark", `until ${day(row.valid_to)}`),
    row.because && !hasEnded(row) && html("span.remark", `rests on ${counted(row.because.length + row.more_reasons, "belief")}`),
    before.length > 0 && html("span.remark", "was ", html("bdi", excerpt(before.map(former).join(", "), [], 60))),
  );
}

// What stands before a value. A note that was given no subject is filed under the user, but need not be about them.
function opening(subject, predicate, words = []) {
  const known = subjectsByName.get(subject.name ?? subject);
  const name = known ? subjectLink(known, words) : html("bdi", marked(subject, words));
  const isNamed = !(predicate === "note" && (subject.name ?? subject) === "user");
  return [isNamed && [name, " "], predicate && [html("span.predicate", marked(spaced(predicate), words)), " "]];
}

// `about` puts the subject before it, and `words` are highlighted. Without `about`, `label` stands in a column of its
// own: empty to continue the line above, or null for no column. `time` picks the date that is shown.
function beliefLine(row, { about = true, label = spaced(row.predicate), words = [], time = lastChange } = {}) {
  const whole = isTurn(row) ? spoken(row) : (row.value ?? row.atom);
  const value = html("bdi.value");
  const when = row.since ? (isTurn(row) ? moment : day)(time(row)) : "Why";
  const name = `${when}: details of ${spaced(row.predicate)} ${excerpt(whole, [], 60)}`;
  const toggle = html("button.when", { type: "button", "aria-label": visible(name) }, when);
  const speaker = isTurn(row) && [html("bdi.speaker", marked(speakerOf(row), words)), " "];
  const predicate = label && row.value != null && html("span.predicate", marked(label, words));
  const statement = html("div.statement", speaker || (about && row.subject && opening(row.subject, row.predicate, words)), value, remarks(row), matchRemarks(row, words));
  const line = html("div.line", !about && label !== null && html("div.label", predicate), statement, toggle);
  const item = html(`li.belief.${toneOf(row)}`, line);
  item.classList.toggle("continued", label === "");
  const show = (open) => {
    const text = open ? whole : excerpt(whole, words);
    value.replaceChildren();
    fill(value, {}, [row.link ? html("a", { href: subjectAddress(row.link) }, marked(text, words)) : marked(text, words)]);
    item.classList.toggle("open", open);
    toggle.setAttribute("aria-expanded", open);
    if (open) item.append(panel(row));
    else line.nextSibling?.remove();
  };
  line.addEventListener("click", (event) => {
    const isOnToggle = event.target === toggle;
    if (!isOnToggle && (event.target.closest("a") || !getSelection().isCollapsed)) return;
    show(toggle.getAttribute("aria-expanded") === "false");
    toggle.focus({ preventScroll: true });
  });
  show(false);
  return item;
}

const beliefList = (rows, options, size) => paged("ul.beliefs", rows, (row) => beliefLine(row, options), size);

function panel(row) {
  return html("div.panel", reasons(row), evidence(row), row.since && timeline(row), details(row));
}

function timeline(row) {
  const rows = timelineOf(row);
  const now = Date.parse(data.exported_at);
  const startOf = (one) => Date.parse(one.since);
  const endOf = (one) => Math.max(startOf(one), Date.parse(one.ended_at ?? one.valid_to ?? data.exported_at));
  const first = Math.min(now, startOf(rows.at(-1)));
  const last = rows.reduce((latest, one) => (isCalledOff(one) ? latest : Math.max(latest, endOf(one))), now);
  const place = (time) => `${(100 * (time - first)) / (last - first || 1)}%`;
  const step = (one) => {
    const bar = html("span.span");
    bar.style.left = `min(${place(startOf(one))}, 100% - 6px)`;
    bar.style.width = place(first + endOf(one) - startOf(one));
    const end = one.ended_at ?? one.valid_to;
    const format = end && day(end) === day(one.since) ? moment : day;
    const lasted = end ? `${format(one.since)} – ${format(end)}` : `${one.status === "scheduled" ? "from" : "since"} ${day(one.since)}`;
    const period = isCalledOff(one) ? `was to start ${day(one.since)}` : lasted;
    return html(
      `li.${toneOf(one)}`,
      { "aria-current": one === row ? "true" : null },
      html(
        "span.what",
        one.subject !== row.subject && [subjectLink(one.subject), " "],
        one.predicate !== row.predicate && [html("span.predicate", spaced(one.predicate)), " "],
        html("bdi", excerpt(one.value, [], 90)),
        spacedOut(sourceTag(one), one.store !== row.store && storeTag(one)),
      ),
      html("span.track", { "aria-hidden": "true" }, !isCalledOff(one) && bar),
      html("span.period", period, one.status && ` · ${statusOf(one)}`),
    );
  };
  return [html("h3", "Timeline"), paged("ol.timeline", rows, step, 12)];
}

function reasons(row) {
  if (!row.supports && !row.because) return null;
  const absent = (text) => html("li.absent", text);
  const support = (one) => (rowOfSupport(one) ? beliefLine(rowOfSupport(one)) : absent(html("code", one.atom)));
  const cited = (place) => (place === null ? absent("A belief that is not on this page") : beliefLine(data.beliefs[place]));
  return [
    html("h3", holds(row) ? "Why it holds" : hasEnded(row) ? "What it rested on" : "What it rests on"),
    row.rule_text && html("p.rule", "By the rule ", html("bdi", row.rule), html("code", row.rule_text)),
    html(
      "ul.beliefs.reasons",
      row.supports?.map(support) ?? row.because.map(cited),
      row.conditions?.map((condition) => absent(["and ", html("code", condition)])),
      row.more_reasons > 0 && absent(`and ${numbers.format(row.more_reasons)} more, left off this page`),
    ),
  ];
}

function evidence(row) {
  if (row.evidence === undefined) return null;
  const note = data.beliefs[row.evidence];
  const source = note ? html("ul.beliefs.reasons", beliefLine(note)) : html("p.quiet", "A note that is not on this page");
  return [html("h3", "Taken from"), source];
}

function details(row) {
  const facts = [
    row.since && (SOURCES[row.source ?? "user_stated"] ?? row.source),
    authorOf(row),
    viaOf(row),
    row.since && `recorded ${moment(row.recorded_at ?? row.since)}`,
    row.confirmed && `confirmed ${counted(row.confirmed.times, "time")}, last on ${day(row.confirmed.last)}`,
    row.kind && ["kind ", html("bdi", row.kind)],
    row.thread && ["thread ", html("bdi", row.thread)],
    row.heading && ["under ", html("bdi", row.heading)],
    row.length && `cut short from ${counted(row.length, "character")}`,
    row.id && ["id ", html("code.copy", row.id)],
  ].filter(Boolean);
  return [
    facts.length > 0 && html("p.details", facts.map((fact, at) => [at > 0 && " · ", fact])),
    row.meta && html("p.details", html("code", row.meta)),
  ];
}
