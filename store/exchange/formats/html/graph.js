// The graph of links. It draws as many subjects as can be read at the screen's width, the same way every time.

const LAYOUT_ROUNDS = 200;
const NODE_HEIGHT = 26;
const LINK_WIDTH = 290;
const LINK_HEIGHT = 60;
const MAX_HEIGHT = 600;
const NARROW_WIDTH = 600;
const MAX_EDGES_LABELLED = 15;
const ARROW_LENGTH = 10;
const LABEL_HEIGHT = 15;
// Where along its link a label may stand, best first.
const LABEL_PLACES = [0.5, 0.42, 0.58, 0.34, 0.66, 0.26, 0.74, 0.18, 0.82];
const TWO_WAY_PLACES = [0.7, 0.64, 0.78, 0.58]; // Nearer to its own arrow than to that of the link back.
// Drawings are tried in this order until all labels have room: each taller than the last, and turned by some radians.
const ATTEMPTS = [1, 1.4, 2].flatMap((stretch) => [0, 0.4, -0.4, 0.8, -0.8, 1.2, -1.2].map((tilt) => ({ stretch, tilt })));

// Groups of joined subjects, each from its best-linked one outwards, with at most `limit` subjects in all.
function nearby(edges, limit) {
  const neighbours = new Map();
  for (const { subject, link } of edges) {
    for (const [one, other] of [[subject, link], [link, subject]]) {
      if (!neighbours.has(one)) neighbours.set(one, new Set());
      neighbours.get(one).add(other);
    }
  }
  const bestLinked = (some) => [...some].sort((one, other) => neighbours.get(other).size - neighbours.get(one).size);
  const chosen = new Set();
  const groups = [];
  for (const start of bestLinked(neighbours.keys())) {
    if (chosen.size >= limit - 1) break;
    if (chosen.has(start)) continue;
    const group = new Set([start]);
    for (const one of group) {
      if (chosen.size === limit) break;
      chosen.add(one);
      for (const other of bestLinked(neighbours.get(one))) group.add(other);
    }
    groups.push([...group].filter((one) => chosen.has(one)));
  }
  return { groups, total: neighbours.size };
}

// The fewest links between each two nodes.
function distances(nodes, edges) {
  const steps = nodes.map((_, one) => nodes.map((_, other) => (one === other ? 0 : Infinity)));
  for (const { from, to } of edges) steps[from.place][to.place] = steps[to.place][from.place] = 1;
  for (const via of nodes.keys()) {
    for (const row of steps) for (const to of nodes.keys()) row[to] = Math.min(row[to], row[via] + steps[via][to]);
  }
  return steps;
}

// Stress majorization: each node moves to where its distance from every other best matches the links between them.
function spread(nodes, edges) {
  const steps = distances(nodes, edges);
  for (const node of nodes) {
    node.x = Math.sqrt(node.place) * Math.cos(node.place * 2.4);
    node.y = Math.sqrt(node.place) * Math.sin(node.place * 2.4);
  }
  for (let round = 0; round < LAYOUT_ROUNDS; round++) {
    for (const node of nodes) {
      let [x, y, total] = [0, 0, 0];
      for (const other of nodes) {
        if (other === node) continue;
        const wanted = steps[node.place][other.place];
        const stretch = wanted / (Math.hypot(node.x - other.x, node.y - other.y) || 1);
        x += (other.x + (node.x - other.x) * stretch) / wanted ** 2;
        y += (other.y + (node.y - other.y) * stretch) / wanted ** 2;
        total += 1 / wanted ** 2;
      }
      [node.x, node.y] = [x / total, y / total];
    }
  }
}

// Turns the layout so that its longest side lies across the screen, and then by `extra` radians.
function turn(nodes, extra) {
  const mean = (of) => nodes.reduce((sum, node) => sum + of(node), 0) / nodes.length;
  const [x, y] = [mean((node) => node.x), mean((node) => node.y)];
  const slant = mean((node) => 2 * (node.x - x) * (node.y - y));
  const angle = Math.atan2(slant, mean((node) => (node.x - x) ** 2 - (node.y - y) ** 2)) / 2 + extra;
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  for (const node of nodes) [node.x, node.y] = [node.x * cos + node.y * sin, node.y * cos - node.x * sin];
}

// Places the nodes within a width, and gives the height that they need.
function arrange(nodes, edges, width, { stretch, tilt }) {
  const isNarrow = width < NARROW_WIDTH;
  spread(nodes, edges);
  turn(nodes, tilt + (isNarrow ? Math.PI / 2 : 0));
  const extent = (axis) => {
    const places = nodes.map((node) => node[axis]);
    return { low: Math.min(...places), size: Math.max(...places) - Math.min(...places) || 1e-9 };
  };
  const [across, down] = [extent("x"), extent("y")];
  const usedWidth = Math.min(width - Math.max(...nodes.map((node) => node.width)) - 8, across.size * LINK_WIDTH);
  const perLink = LINK_HEIGHT + nodes.length * (isNarrow ? 12 : 4);
  const usedHeight = Math.min(MAX_HEIGHT, down.size * perLink) * stretch;
  for (const node of nodes) {
    node.x = (width - usedWidth) / 2 + (usedWidth * (node.x - across.low)) / across.size;
    node.y = NODE_HEIGHT + (usedHeight * (node.y - down.low)) / down.size;
  }
  separate(nodes, width, usedHeight + 2 * NODE_HEIGHT);
  return usedHeight + 2 * NODE_HEIGHT;
}

function separate(nodes, width, height) {
  for (let round = 0; round < LAYOUT_ROUNDS; round++) {
    for (const node of nodes) {
      for (const other of nodes.slice(node.place + 1)) {
        const overlap = {
          x: (node.width + other.width) / 2 + 10 - Math.abs(node.x - other.x),
          y: NODE_HEIGHT + 10 - Math.abs(node.y - other.y),
        };
        if (overlap.x <= 0 || overlap.y <= 0) continue;
        const axis = overlap.x < overlap.y ? "x" : "y";
        const push = (node[axis] < other[axis] ? overlap[axis] : -overlap[axis]) / 2;
        node[axis] -= push;
        other[axis] += push;
      }
      node.x = Math.max(node.width / 2 + 2, Math.min(width - node.width / 2 - 2, node.x));
      node.y = Math.max(NODE_HEIGHT / 2 + 2, Math.min(height - NODE_HEIGHT / 2 - 2, node.y));
    }
  }
}

// Gives each link's label a box that meets no subject and no other label. One that finds none shows only when lit.
function placeLabels(nodes, edges, width) {
  const taken = nodes.map((node) => ({ ...node, width: node.width + 2 * ARROW_LENGTH, height: NODE_HEIGHT + ARROW_LENGTH }));
  const meet = (one, other) =>
    Math.abs(one.x - other.x) < (one.width + other.width) / 2 && Math.abs(one.y - other.y) < (one.height + other.height) / 2;
  for (const edge of edges) {
    const { from, to } = edge;
    const at = (share, lift) => ({
      x: Math.max(edge.width / 2, Math.min(width - edge.width / 2, from.x + (to.x - from.x) * share)),
      y: from.y + (to.y - from.y) * share + lift * LABEL_HEIGHT,
      width: edge.width,
      height: LABEL_HEIGHT,
    });
    const places = edges.some((other) => other.from === to && other.to === from) ? TWO_WAY_PLACES : LABEL_PLACES;
    const boxes = [0, -0.55, 0.55, -1.3, 1.3].flatMap((lift) => places.map((share) => at(share, lift)));
    const free = boxes.find((box) => !taken.some((other) => meet(box, other)));
    [edge.box, edge.isClear] = [free ?? boxes[0], Boolean(free)];
    if (free) taken.push(free);
  }
}

function edgeShape({ from, to }) {
  const [across, down] = [to.x - from.x, to.y - from.y];
  const inside = Math.min(1, (to.width / 2 + 3) / Math.abs(across), (NODE_HEIGHT / 2 + 3) / Math.abs(down));
  const [x, y] = [to.x - across * inside, to.y - down * inside];
  const degrees = (Math.atan2(down, across) * 180) / Math.PI;
  return svg(
    "g",
    { class: "edge", "aria-hidden": "true" },
    svg("line", { x1: from.x, y1: from.y, x2: x, y2: y }),
    svg("path", { d: "M0 0l-7 3v-6z", transform: `translate(${x} ${y}) rotate(${degrees})` }),
  );
}

function nodeShape(node, edges, centre) {
  const light = (isOn) => () => {
    for (const { shapes, from, to } of edges) {
      for (const shape of shapes) shape.classList.toggle("lit", isOn && (from === node || to === node));
    }
  };
  const { subject, x, y, width } = node;
  const look = subject === centre ? "node centre" : subject.size ? "node" : "node bare";
  const events = { mouseenter: light(true), focus: light(true), mouseleave: light(false), blur: light(false) };
  return svg(
    "a",
    { href: subjectAddress(subject), class: look, ...events },
    svg("title", {}, subject.name),
    svg("rect", { x: x - width / 2, y: y - NODE_HEIGHT / 2, width, height: NODE_HEIGHT, rx: NODE_HEIGHT / 2 }),
    svg("text", { x, y }, node.label),
  );
}

// One drawing of subjects that are all joined by some path.
function drawing(group, rows, centre, width) {
  const isNarrow = width < NARROW_WIDTH;
  const ruler = document.createElement("canvas").getContext("2d");
  ruler.font = `500 13px ${getComputedStyle(document.body).fontFamily}`;
  const nodes = group.map((subject, place) => {
    const label = excerpt(visible(subject.name), [], isNarrow ? 17 : 28);
    return { subject, place, label, width: ruler.measureText(label).width + 22 };
  });
  const nodeOf = new Map(nodes.map((node) => [node.subject, node]));
  const drawn = rows.filter((row) => nodeOf.has(row.subject) && nodeOf.has(row.link));
  const pairs = grouped(drawn, (row) => `${nodeOf.get(row.subject).place} ${nodeOf.get(row.link).place}`);
  const edges = [...pairs.values()].map((same) => ({
    from: nodeOf.get(same[0].subject),
    to: nodeOf.get(same[0].link),
    label: excerpt(same.map((row) => spaced(row.predicate)).join(", "), [], 30),
  }));
  ruler.font = `11.5px ${getComputedStyle(document.body).fontFamily}`;
  for (const edge of edges) edge.width = ruler.measureText(visible(edge.label)).width + 8;
  const isLabelled = edges.length <= MAX_EDGES_LABELLED;
  let height;
  const unplaced = (attempt) => {
    height = arrange(nodes, edges, width, attempt);
    placeLabels(nodes, edges, width);
    return edges.filter((edge) => !edge.isClear).length;
  };
  const counts = [];
  for (const attempt of isLabelled ? ATTEMPTS : ATTEMPTS.slice(0, 1)) {
    counts.push(unplaced(attempt));
    if (counts.at(-1) === 0) break;
  }
  if (isLabelled && counts.at(-1) > 0) unplaced(ATTEMPTS[counts.indexOf(Math.min(...counts))]);
  for (const edge of edges) {
    const look = isLabelled && edge.isClear ? "edge-label clear" : "edge-label";
    edge.shapes = [edgeShape(edge), svg("text", { class: look, x: edge.box.x, y: edge.box.y, "aria-hidden": "true" }, edge.label)];
  }
  return svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": "Graph of links" },
    // Labels go after all the lines, so that none is struck through.
    [0, 1].map((layer) => edges.map((edge) => edge.shapes[layer])),
    nodes.map((node) => nodeShape(node, edges, centre)),
  );
}

function graph(rows, centre) {
  const between = rows.filter((row) => row.subject !== row.link);
  if (!between.length) return null;
  const width = Math.max(260, document.querySelector("main").clientWidth - 26);
  const { groups, total } = nearby(between, width < NARROW_WIDTH ? 14 : 40);
  const shown = groups.flat().length;
  return html(
    "figure.graph",
    groups.map((group) => drawing(group, between, centre, width)),
    total > shown &&
      html("figcaption", `${shown} of ${counted(total, "linked subject")}. Open one to see what lies around it.`),
  );
}
