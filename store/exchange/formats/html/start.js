// Addresses, the search box, the keyboard and the colours.

const main = document.querySelector("main");
const searchBox = document.getElementById("search");
const themeButton = document.getElementById("theme");
const TABS = [
  { name: "", title: "Overview", view: overview },
  { name: "subjects", title: "Subjects", view: subjectsView, count: subjects.length },
  { name: "links", title: "Links", view: linksView, count: links.length },
  { name: "conclusions", title: "Conclusions", view: conclusionsView, count: data.conclusions.length + reasoned.length },
  { name: "review", title: "Review", view: reviewView, count: waitingCount },
  ...(threads.length ? [{ name: "chats", title: "Chats", view: chatsView, count: threads.length }] : []),
];
// The view of each step in the browser's history, by the number that is that step's state.
const visits = new Map();
let shown;
let beforeSearch = { address: "#/" };

// An address is #/NAME or #/NAME/ARGUMENT. A mistyped one leads to the overview.
function currentAddress() {
  const [, name = "", argument = ""] = location.hash.split("/");
  try {
    return { name, argument: decodeURIComponent(argument) };
  } catch {
    return { name: "", argument: "" };
  }
}

// `left` is a view as the reader left it, with what they had opened.
function draw(left) {
  const { name, argument } = currentAddress();
  const isSearch = name === "search" && argument.trim() !== "";
  const tab = isSearch ? null : (TABS.find((one) => one.name === (name === "subject" ? "subjects" : name)) ?? TABS[0]);
  const content = left?.content ?? (isSearch ? searchView(argument) : name === "subject" ? subjectView(argument) : tab.view());
  if (shown) shown.top = scrollY;
  main.replaceChildren();
  fill(main, {}, content);
  for (const one of TABS) one.link.setAttribute("aria-current", one === tab ? "page" : "false");
  const title = main.querySelector("h1").textContent;
  document.title = `${title} · Pail`;
  document.getElementById("announcement").textContent = isSearch ? title : "";
  if (!history.state) history.replaceState(Math.random(), "");
  visits.set(history.state, (shown = left ?? { content, top: 0 }));
  scrollTo(0, shown.top);
}

function followAddress() {
  const { name, argument } = currentAddress();
  searchBox.value = name === "search" ? argument : "";
  draw(visits.get(history.state));
}

// A search is one step of the browser's history, however many keys it took.
function search() {
  const wasSearching = currentAddress().name === "search";
  const query = searchBox.value.replace(/\p{Cs}/gu, "");
  if (!wasSearching && !query.trim()) return;
  if (!wasSearching) beforeSearch = { address: location.hash || "#/", view: shown };
  const address = query.trim() ? `#/search/${encodeURIComponent(query)}` : beforeSearch.address;
  history[wasSearching ? "replaceState" : "pushState"](wasSearching ? history.state : null, "", address);
  draw(query.trim() ? undefined : beforeSearch.view);
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.target !== searchBox) {
    if (event.key !== "/") return;
    searchBox.focus();
    searchBox.select();
  } else if (event.key === "Escape") {
    searchBox.value = "";
    search();
  } else if (event.key === "Enter" || event.key === "ArrowDown") {
    main.querySelector("a, button:not([hidden])")?.focus();
  } else {
    return;
  }
  event.preventDefault();
}

function setDark(isDark) {
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
  themeButton.setAttribute("aria-pressed", isDark);
}

for (const tab of TABS) {
  tab.link = html("a", { href: `#/${tab.name}` }, tab.title, tab.count > 0 && html("span.count", numbers.format(tab.count)));
  document.querySelector("nav").append(tab.link);
}
fill(document.querySelector("footer"), {}, [
  `A copy made on ${moment(data.exported_at)}. Times are in your zone, ${Intl.DateTimeFormat().resolvedOptions().timeZone}. `,
  data.other_agents > 0 && `The store has records of ${counted(data.other_agents, "other agent")}, which this page does not list. `,
  data.left_out.length > 0 && html("a", { href: "#/" }, "Some of this memory is left off the page."),
]);

const darkPreference = matchMedia("(prefers-color-scheme: dark)");
setDark(darkPreference.matches);
darkPreference.addEventListener("change", (event) => setDark(event.matches));
themeButton.addEventListener("click", () => setDark(document.documentElement.dataset.theme !== "dark"));
document.getElementById("skip").addEventListener("click", () => main.focus());
searchBox.addEventListener("input", search);
addEventListener("keydown", onKey);
history.scrollRestoration = "manual";
main.addEventListener("focusin", (event) => (shown.focused = event.target));
addEventListener("hashchange", () => {
  followAddress();
  (shown.focused ?? main).focus({ preventScroll: true });
});
followAddress();
requestAnimationFrame(() => setTimeout(() => performance.mark("drawn")));
