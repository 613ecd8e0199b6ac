// The latest writes, each with what it began and ended.

const LINES_AT_FIRST = 4;
const SAME_TIME_MS = 60_000;
const ENDINGS = ["ended", "called off"];
const CHANGES = { pending: "held for review", retracted: "forgot", purge: "purged" };

function changeLine(line, write) {
  const isDated = line.since && Math.abs(new Date(line.since) - new Date(write.at)) > SAME_TIME_MS;
  const change = line.change === "began" && isDated && line.since > write.at ? "scheduled" : (CHANGES[line.change] ?? line.change);
  return html(
    ENDINGS.includes(line.change) ? "li.ended" : "li",
    html("span.change", change),
    html(
      "span.statement",
      line.subject ? opening(line.subject, line.predicate) : line.predicate && spaced(line.predicate),
      html("bdi", excerpt(line.value, [], 160)),
      spacedOut(remark(isDated && `from ${day(line.since)}`), sourceTag(line)),
    ),
  );
}

function writeEntry(write, words = []) {
  // What a write ended, pinned or brought back says how an earlier write came.
  const own = (write.undoes?.length ? null : write.lines?.find((line) => ![...ENDINGS, "pinned", "unpinned"].includes(line.change))) ?? {};
  const head = html(
    "p.when-written",
    html("time", `${day(write.at)}, ${clock(write.at)}`),
    spacedOut(
      storeTag(write),
      write.undoes?.length > 0 && html("span.tag.scheduled", "undo"),
      write.is_undone && html("span.tag", "undone"),
      remark(write.turns && counted(write.turns, "chat turn")),
      remark(authorOf(own)),
      remark(viaOf(own)),
    ),
    write.lines && html("code.copy", marked(write.id, words)),
  );
  return html(
    write.is_undone ? "li.write.undone" : "li.write",
    head,
    write.lines && paged("ul.lines", write.lines, (line) => changeLine(line, write), LINES_AT_FIRST),
    write.is_partial && html("p.remark", "These are only its first changes."),
  );
}
