// The page's data, tied together, and the questions that are asked of it. A row is a belief or a conclusion.

const data = JSON.parse(document.getElementById("data").textContent);
const manyValued = new Set(data.many_valued);

const holds = (row) => !row.status || row.status === "derived";
const hasEnded = (row) => Boolean(row.ended_at);
const isTurn = (row) => row.kind === "turn";
const isNote = (row) => row.predicate === "note";
const lastChange = (row) => row.ended_at ?? row.since;
const isCalledOff = (row) => row.ended_at < row.since;
const compare = (one, other) => (one < other ? -1 : one > other ? 1 : 0);
const newestFirst = (rows, time) => [...rows].sort((one, other) => compare(time(other), time(one)));

const formerSubjects = new Map(data.former_subjects);
const formerPredicates = new Map(data.former_predicates);
const allSubjects = data.subjects.map((name) => ({ name, formerly: formerSubjects.get(name), rows: [], incoming: [], size: 0 }));
const subjectsByName = new Map(allSubjects.map((subject) => [subject.name, subject]));

for (const row of [...data.beliefs, ...data.conclusions]) {
  row.subject = allSubjects[row.subject];
  row.formerly = formerPredicates.get(row.predicate);
  row.link = allSubjects[row.link];
  row.successor = data.beliefs[row.successor];
  if (row.successor) (row.successor.replaced ??= []).push(row);
  if (row.only_cited || isTurn(row) || !row.subject) continue;
  row.subject.rows.push(row);
  if (!row.status) row.subject.size += 1;
  if (!row.status) row.link?.incoming.push(row);
}

const turns = data.beliefs.filter((row) => isTurn(row) && !row.only_cited);
const beliefs = data.beliefs.filter((row) => !isTurn(row) && !row.only_cited);
const links = beliefs.filter((row) => row.link && !row.status);
const reasoned = beliefs.filter((row) => row.because && !row.status);
const pins = data.beliefs.filter((row) => row.pinned).sort((one, other) => one.pinned - other.pinned);
const proposals = data.proposals ?? [];
const waitingCount = data.waiting_elsewhere.reduce((sum, [, count]) => sum + count, proposals.length);
const threads = newestFirst(
  grouped(newestFirst(turns.filter(holds), (row) => row.since).reverse(), (row) => row.thread).values(),
  (thread) => thread.at(-1).since,
);
const subjects = allSubjects
  .filter((subject) => subject.rows.length || subject.incoming.length)
  .sort((one, other) => other.size - one.size || other.incoming.length - one.incoming.length);

// The values of a fact over time, and what they replaced or were replaced by under other predicates.
function timelineOf(row) {
  const isSame = (other) => !manyValued.has(row.predicate) || other.value.toLowerCase() === row.value.toLowerCase();
  const own = row.only_cited ? [] : row.subject.rows;
  const found = new Set([row, ...own.filter((one) => one.predicate === row.predicate && one.since && isSame(one))]);
  for (const one of found) {
    for (const other of [one.successor, ...(one.replaced ?? [])]) if (other) found.add(other);
  }
  return newestFirst(found, (one) => one.since);
}

// The row that a step of a proof rests on, if it is on the page. Two rows may share an id, and then neither is given.
let rowsByName;
function rowOfSupport(support) {
  rowsByName ??= grouped([...data.beliefs.filter(holds), ...data.conclusions], (row) => row.id ?? row.atom);
  const named = rowsByName.get(support.id ?? support.atom);
  return named?.length === 1 ? named[0] : undefined;
}
