// Finding words in text whatever their case and accents, and showing where they are.

const MIN_ID_CHARS = 6;
const ALPHABET = [..."abcdefghijklmnopqrstuvwxyz"];
const SPELLINGS = [...ALPHABET, ...ALPHABET.flatMap((first) => ALPHABET.map((second) => first + second))];
const baseLetters = new Intl.Collator("en", { sensitivity: "base" });
const plainSigns = new Map();

// Unicode does not take letters such as ø, ł and æ apart, but the browser knows which plain ones they sort with.
function plainSign(sign) {
  if (!plainSigns.has(sign)) {
    const bare = sign.normalize("NFKD").toUpperCase().toLowerCase().replace(/[\u0300-\u036f]/g, "");
    const spelled = (letter) => SPELLINGS.find((one) => baseLetters.compare(one, letter) === 0) ?? letter;
    plainSigns.set(sign, bare.replace(/(?![a-z])\p{Script=Latin}/gu, spelled));
  }
  return plainSigns.get(sign);
}

const plain = (text) => text.replace(/[^\0-\x7f]/gu, plainSign).toLowerCase().replaceAll("_", " ");
const wordsOf = (query) => plain(query).split(/\s+/).filter(Boolean);

// The start and end in the text itself of each place that has one of the words.
function placesOf(text, words) {
  if (!words.length) return [];
  const [starts, ends] = [[], []];
  let [searched, at] = ["", 0];
  for (const sign of text) {
    searched += plain(sign);
    // An accent that is written apart belongs to the letter before it.
    if (starts.length === searched.length && at) ends[ends.length - 1] = at + sign.length;
    while (starts.length < searched.length) starts.push(at), ends.push(at + sign.length);
    at += sign.length;
  }
  const longestFirst = words.toSorted((one, other) => other.length - one.length);
  const pattern = new RegExp(longestFirst.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|"), "g");
  return [...searched.matchAll(pattern)].map(({ 0: word, index }) => [starts[index], ends[index + word.length - 1]]);
}

function marked(text, words) {
  const parts = [];
  let done = 0;
  for (const [start, end] of placesOf(text, words)) {
    if (end > done) parts.push(text.slice(done, start), html("mark", text.slice(Math.max(start, done), end)));
    done = end;
  }
  return [parts, text.slice(done)];
}

// The id of a row that the words are, or are the start of: commands print only that much.
function idMatching(row, words) {
  const given = words.join(" ").replace(/^\[(.*)\]$/, "$1");
  const fits = (id) => (given.length < MIN_ID_CHARS ? id === given : id.startsWith(given));
  return [row.id, ...(row.later_ids ?? [])].find((id) => id && fits(plain(id)));
}

// What is searched besides the words on a row's line, each with the word that introduces it.
const asides = (row) => [
  ...[row.formerly, row.subject?.formerly].flatMap((names) => (names ?? []).map((name) => ["formerly", name])),
  ...(row.heading ? [["under", row.heading]] : []),
];

// Why a row was found, if its line does not show that.
function matchRemarks(row, words) {
  if (!words.length) return null;
  const id = idMatching(row, words);
  const found = asides(row).filter(([, text]) => placesOf(text, words).length);
  return [
    id && [" ", html("span.remark", "id ", html("mark", id))],
    found.map(([label, text]) => [" ", html("span.remark", `${label} `, html("bdi", marked(text, words)))]),
  ];
}

// The rows that have every word, first those whose own text has the very phrase, then those where anything does.
function matching(rows, words) {
  const phrase = words.join(" ");
  const found = rows.filter((row) => {
    row.text ??= plain(row.name ?? row.value ?? row.atom ?? "");
    row.searched ??= `${plain([...asides(row).map(([, text]) => text), row.subject?.name ?? row.subject, row.predicate].join(" "))} ${row.text}`;
    return words.every((word) => row.searched.includes(word)) || idMatching(row, words);
  });
  const byRank = grouped(found, (row) => row.text.includes(phrase) + row.searched.includes(phrase));
  return [2, 1, 0].flatMap((rank) => byRank.get(rank) ?? []);
}
