// What each address shows.

const heading = (title, ...lead) => [html("h1", html("bdi", title)), lead.length > 0 && html("p.lead", lead)];
const listed = (title, rows, options, size) =>
  rows.length > 0 && section(title, rows.length, beliefList(rows, options, size));
// In the sentences that the export wrote, a command stands between backticks.
const withCommands = (sentence) =>
  sentence.split("`").map((part, at) => (at % 2 ? (command(part.split(" ").slice(1)) ?? html("code", part)) : part));

// A command for the page's own memories. It is offered only with words that no shell can take for anything else.
function command(words, given = []) {
  const isSafe = given.every((word) => /^[\p{L}\p{N}_][\p{L}\p{N}_.:@/-]*$/u.test(word)) && visible(data.command) === data.command;
  return isSafe ? html("code.copy", [data.command, ...words, ...given].join(" ")) : null;
}

const coverage = () => [
  "This page covers ",
  html("bdi", data.covers),
  data.agent ? [", for the agent ", html("bdi", data.agent), ". "] : data.other_agents > 0 ? ", without what agents keep for themselves. " : ". ",
  data.omits,
];

function subjectLine(subject, words) {
  const bar = html("span.span");
  bar.style.width = `${(100 * subject.size) / (subjects[0].size || 1)}%`;
  const size = html("span.count", numbers.format(subject.size), html("span.unseen", " beliefs"));
  const track = html("span.track", { "aria-hidden": "true" }, subject.size > 0 && bar);
  return html("li", { title: visible(subject.name) }, html("span.name", subjectLink(subject, words), matchRemarks(subject, words ?? [])), track, size);
}

function overview() {
  const current = beliefs.filter(holds);
  const known = subjects.filter((subject) => subject.size || subject.incoming.length);
  const ended = beliefs.filter(hasEnded);
  const nextChange = (row) => (row.status === "scheduled" ? row.since : row.valid_to);
  const coming = newestFirst(beliefs.filter((row) => !hasEnded(row) && nextChange(row)), nextChange).reverse();
  const title = `${counted(current.length, "belief")} about ${counted(known.length, "subject")}`;
  const isEmpty = !beliefs.length && !turns.length;
  return [
    heading(
      isEmpty ? "Nothing is remembered yet" : title,
      `As of ${day(data.exported_at)}.`,
      threads.length > 0 && ` There ${threads.length === 1 ? "is" : "are"} also ${counted(threads.length, "chat")}.`,
      ended.length > 0 && ` ${counted(ended.length, "earlier belief")} ${ended.length === 1 ? "has" : "have"} ended.`,
    ),
    html("p.lead", coverage()),
    waitingCount > 0 && html("a.notice.waiting", { href: "#/review" }, `${counted(waitingCount, "proposal")} to review →`),
    data.left_out.length > 0 &&
      html("section.notice.limits", html("h2", "Left off this page"), data.left_out.map((one) => html("p", withCommands(one)))),
    html(
      "div.columns",
      html(
        "div",
        listed("Pinned", pins, {}, 10),
        listed("Due to start or end", coming, { time: nextChange }, 5),
        data.changes.length > 0 && section("Latest changes", null, paged("ul.writes", data.changes, writeEntry, 10)),
      ),
      known.length > 0 &&
        section(
          "Most known about",
          null,
          html("ul.subjects", known.slice(0, 12).map((subject) => subjectLine(subject))),
          subjects.length > 12 && html("a.more", { href: "#/subjects" }, `All ${counted(subjects.length, "subject")}`),
        ),
    ),
  ];
}

function subjectsView() {
  return [
    heading("Subjects", "Everyone and everything that memory speaks of, by the number of beliefs that hold."),
    paged("ul.subjects.wide", subjects, subjectLine, 100),
  ];
}

function subjectView(name) {
  const subject = subjectsByName.get(name);
  if (!subject) return heading(name, "This page has nothing about that subject.");
  const standing = subject.rows.filter((row) => !hasEnded(row));
  const facts = [...grouped(standing.filter((row) => !isNote(row)), (row) => row.predicate).values()];
  const firsts = new Set(facts.map((rows) => rows[0]));
  const factLine = (row) => beliefLine(row, { about: false, label: firsts.has(row) ? spaced(row.predicate) : "" });
  const notes = standing.filter(isNote);
  // Notes with no heading go first, or they would seem to be under the heading before them.
  const byHeading = [...grouped(notes, (row) => row.heading)].sort(([a], [b]) => Boolean(a) - Boolean(b));
  const noteGroup = ([title, rows]) =>
    html("div", title && html("h3.topic", html("bdi", title)), beliefList(rows, { about: false, label: null }, 20));
  const around = [...standing.filter((row) => row.link && holds(row)), ...subject.incoming];
  return [
    heading(name, subject.size ? counted(subject.size, "belief") : "No stored belief about it holds.", subject.formerly && [" · formerly ", html("bdi", subject.formerly.join(", "))]),
    facts.length > 0 && section("Facts", null, paged("ul.beliefs", facts.flat(), factLine)),
    notes.length > 0 && section("Notes", notes.length, paged("div.notes", byHeading, noteGroup, 20)),
    around.length > 0 && section("Links", around.length, graph(around, subject)),
    listed("Linked from", subject.incoming, {}, 10),
    listed("No longer believed", newestFirst(subject.rows.filter(hasEnded), (row) => row.ended_at), { about: false }, 5),
  ];
}

function linksView() {
  const lead = links.length ? "Beliefs that tie one subject to another." : "No belief ties one subject to another.";
  return [heading("Links", lead), graph(links), listed("Every link", links)];
}

function conclusionsView() {
  const kinds = [...grouped(data.conclusions, (row) => row.predicate)];
  const any = kinds.length || reasoned.length;
  return [
    heading("Conclusions", any ? "What holds only because something else does. Open one to see why." : "This page has none."),
    kinds.map(([name, rows]) => listed(spaced(name), rows, {}, 10)),
    listed("Resting on other beliefs", reasoned, {}, 10),
  ];
}

const ACTIONS = { assert: "Remember", retract: "Forget" };

function proposalCard(proposal, words = []) {
  const action = proposal.replaced_by ? "Replace" : (ACTIONS[proposal.proposes] ?? capitalized(proposal.proposes));
  const term = (name, ...content) => [html("dt", name), html("dd", content)];
  const ends = proposal.would_end.map((value, at) => [at > 0 && ", ", html("bdi", value)]);
  const commands = [["To accept", "accept"], ["To reject", "reject"]].map(([name, verb]) => {
    const line = command(["pending", verb], [proposal.id]);
    return line && term(name, line);
  });
  return html(
    "li.card",
    html(
      "p.statement",
      html("span.tag.scheduled", action),
      " ",
      proposal.proposes === "rename"
        ? [html("span.predicate", marked(spaced(proposal.predicate), words)), " to "]
        : opening(proposal.subject, proposal.predicate, words),
      proposal.value === null ? html("em", "everything") : html("bdi.value", marked(proposal.value, words)),
      spacedOut(
        storeTag(proposal),
        remark(proposal.starts && `from ${moment(proposal.starts)}`),
        remark(proposal.valid_to && `until ${moment(proposal.valid_to)}`),
      ),
      matchRemarks(proposal, words),
    ),
    html(
      "dl",
      proposal.replaced_by && term("With", html("bdi", proposal.replaced_by)),
      term("Would end", ends.length ? ends : "nothing", proposal.would_end_more > 0 && ` and ${proposal.would_end_more} more`),
      proposal.reason && term("Reason", html("bdi", proposal.reason)),
      term("Source", SOURCES[proposal.source], ` on ${day(proposal.recorded_at)}`, proposal.confidence < 1 && `, ${percent(proposal.confidence)} sure`, spacedOut(authorOf(proposal), viaOf(proposal))),
      commands[0] ? commands : term("Id", html("code.copy", proposal.id)),
    ),
  );
}

function reviewView() {
  if (!data.proposals) return heading("Review", withCommands("Proposals were left off this page; see `pail pending list`."));
  const lead = proposals.length ? "These change nothing until you accept them, in a terminal. " : "Nothing on this page waits for review. ";
  const elsewhere = ([agent, count, isExact]) =>
    html(
      "p.notice",
      ["The agent ", html("bdi", agent), ` has ${isExact ? "" : "at least "}${counted(count, "proposal")}. `],
      command(["pending", "list", "--agent"], [agent]),
    );
  return [heading("Review", lead, coverage()), data.waiting_elsewhere.map(elsewhere), paged("ul.cards", proposals, proposalCard)];
}

function chatsView() {
  const conversation = (thread) => {
    const summary = html(
      "summary",
      html("bdi", excerpt(spoken(thread[0]), [], 110)),
      html("span.remark", `${counted(thread.length, "turn")} · ${day(thread.at(-1).since)}`),
    );
    const item = html("details", summary);
    item.addEventListener("toggle", () => fill(item, {}, beliefList(thread, { about: false, label: null })), { once: true });
    return html("li", item);
  };
  return [heading("Chats", "Conversations that were kept turn by turn, newest first."), paged("ul.chats", threads, conversation)];
}

function searchView(query) {
  const words = wordsOf(query);
  const named = matching(subjects, words);
  const found = matching([...beliefs, ...data.conclusions], words);
  const waiting = matching(proposals, words);
  const said = matching(turns, words);
  const writes = data.changes.filter((write) => write.lines && idMatching(write, words));
  const total = named.length + found.length + waiting.length + said.length + writes.length;
  return [
    heading(total ? counted(total, "result") : "No results", "For every word of “", html("bdi", query.trim()), "”."),
    named.length > 0 && section("Subjects", named.length, paged("ul.subjects.wide", named, (one) => subjectLine(one, words), 6)),
    listed("Beliefs", found.filter((row) => !hasEnded(row)), { words }, 20),
    waiting.length > 0 && section("Waiting for review", waiting.length, paged("ul.cards", waiting, (one) => proposalCard(one, words), 2)),
    listed("No longer believed", found.filter(hasEnded), { words }, 5),
    writes.length > 0 && section("Changes", writes.length, paged("ul.writes", writes, (one) => writeEntry(one, words), 3)),
    listed("Chat turns", said, { about: false, label: null, words }, 3),
  ];
}
