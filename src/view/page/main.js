// Joins the parts: takes updates from the executor or from the file, and answers the controls.

const NO_TREE = { id: "", nodes: [], scopes: [] };

const page = {
  tree: NO_TREE,
  history: new History([]),
  selected: null,
  query: "",
  found: [],
  isFollowing: false,
  link: ["IDLE", "Connecting"],
};
const stage = new Stage($("tree"), {
  onChange: repaint,
  onSelect: (node) => select(node, false),
  onPan: () => follow(false),
});

let nextFrame = null;
let arePanelsStale = false;

function repaint() {
  nextFrame ??= requestAnimationFrame(draw);
}

function refresh() {
  arePanelsStale = true;
  repaint();
}

function draw() {
  const { tree, history: { state }, selected } = page;
  if (arePanelsStale) {
    const leaf = page.isFollowing && runningLeaf(state);
    if (leaf) stage.reveal(leaf);
    showPanels(state);
  }
  const blamed = new Set(pathTo(tree.nodes[state.lastFailure?.cause]));
  paint($("tree"), stage.layout, stage.camera, { state, selected, blamed, found: new Set(page.found) });
  [nextFrame, arePanelsStale] = [null, false];
}

function showPanels(state) {
  const { tree, history, selected, found, query, link } = page;
  const status = state.ending?.status ?? (!state.run ? "IDLE" : state.isPaused ? "PAUSED" : "RUNNING");
  const facts = [
    `${tree.nodes.length.toLocaleString("en")} ${tree.nodes.length === 1 ? "node" : "nodes"}`,
    state.run && `run ${state.run.run}`,
    history.cursor !== null && `looking back at ${seconds(state.time)}`,
  ];
  render($("heading"), h("h1", {}, tree.id || "bt_executor"), tree.nodes.length > 0 && [
    badge(status), h("span", { class: "faint" }, facts.filter(Boolean).join(" · ")),
  ]);
  const match = found.includes(selected) ? `${found.indexOf(selected) + 1}/` : "";
  render($("matches"), query && `${match}${found.length}`);
  $("link").className = link[0];
  render($("link"), link[1]);
  $("empty").hidden = tree.nodes.length > 0;
  render($("failure"), failurePanel(tree, state));
  render($("node"), nodePanel(tree, state, selected ?? runningLeaf(state)));
  render($("blackboard"), blackboardPanel(tree, state, query));
  showTimeline(history, tree.nodes);
}

/** Follows the running child that started last, from the root down. */
function runningLeaf(state) {
  const serialOf = (node) => state.statuses.get(node.id).serial;
  let leaf = null;
  for (let nodes = page.tree.nodes.slice(0, 1); ; nodes = leaf.children) {
    const running = nodes.filter((node) => state.statusOf(node) === "RUNNING");
    if (!running.length) return leaf;
    leaf = running.reduce((a, b) => (serialOf(a) > serialOf(b) ? a : b));
  }
}

function receive({ tree, missed, earlier, changes }) {
  if (earlier) adopt(tree ?? NO_TREE);
  for (const change of changes.concat(earlier ?? [])) {
    change.isOfCondition = page.tree.nodes[change.node]?.kind === "Condition";
  }
  if (earlier) page.history = new History(earlier);
  for (const change of changes) page.history.add(change);
  if (missed) page.history.add({ is: "gap", time: page.history.latest.time });
  if (earlier || changes.length) refresh();
}

/** Shows a tree. Nodes that are where they were in the one before stay collapsed or selected. */
function adopt(tree) {
  const before = page.tree;
  const twins = new Map();
  tree.nodes.forEach((node, id) => {
    const parent = tree.nodes[node.parent];
    const twin = parent ? twins.get(parent)?.children[parent.children.length] : before.nodes[0];
    if (twin?.name === node.name) twins.set(node, twin);
    Object.assign(node, { id, parent, children: [], end: id + 1 });
    parent?.children.push(node);
  });
  for (const node of tree.nodes.toReversed()) {
    node.end = node.children.at(-1)?.end ?? node.end;
    node.isCollapsed = node.children.length > 0 && Boolean(twins.get(node)?.isCollapsed);
  }
  page.selected = page.selected && tree.nodes.find((node) => twins.get(node) === page.selected);
  page.tree = tree;
  tree.id = tree.scopes[0]?.tree_id ?? "";
  document.title = [tree.id, "bt_executor"].filter(Boolean).join(" · ");
  stage.show(tree.nodes, tree.id === before.id);
  search();
}

function setLink(status, words) {
  if (page.link[1] !== words) refresh();
  page.link = [status, words];
}

function select(node, reveals) {
  page.selected = node;
  if (node && reveals) {
    follow(false);
    stage.reveal(node);
  }
  refresh();
}

function follow(isOn) {
  if (page.isFollowing !== isOn) refresh();
  $("follow").ariaPressed = page.isFollowing = isOn;
}

function seek(position) {
  if (position === null) page.history.cursor = null;
  else page.history.seek(position);
  refresh();
}

function search() {
  const query = (page.query = $("search").value.trim().toLowerCase());
  const has = (text) => text.toLowerCase().includes(query);
  page.found = !query ? [] : page.tree.nodes.filter((node) =>
    has(node.name) || has(node.type) || node.ports.some((port) => !port.is_default && has(port.text)));
  refresh();
}

function selectMatch(step) {
  const { found, selected } = page;
  const at = found.indexOf(selected);
  if (found.length) select(found.at((at < 0 ? Math.min(step, 0) : at + step) % found.length), true);
}

/** Goes back to the previous failure, and there to the row of the node that decided it. */
function seekFailure() {
  const { rows, cursor } = page.history;
  const last = rows.findLastIndex((row, at) => at < (cursor ?? rows.length) && isSetback(row) && row.cause != null);
  if (last < 0) return;
  const { cause, time } = rows[last];
  const origin = rows.findLastIndex((row, at) => at <= last && row.node === cause && isFailure(row));
  seek(rows[origin]?.time === time ? origin : last);
  select(page.tree.nodes[cause], true);
}

/** Moves the selection to the node that `next` gives for the present one. */
function walk(next) {
  const node = page.selected ? next(page.selected) : page.tree.nodes[0];
  if (node) select(node, true);
}

const sibling = (node, step) => node.parent?.children[node.parent.children.indexOf(node) + step];
const step = (rows) => seek(page.history.position + rows);

const BUTTONS = {
  "zoom-in": () => stage.zoom(1.3),
  "zoom-out": () => stage.zoom(1 / 1.3),
  fit: () => (follow(false), stage.fit()),
  follow: () => follow(!page.isFollowing),
  collapse: () => (follow(false), stage.collapseAll()),
  expand: () => stage.expandAll(),
  back: () => step(-1),
  forward: () => step(1),
  "back-to-failure": seekFailure,
  latest: () => seek(null),
};
const KEYS = {
  "+": BUTTONS["zoom-in"],
  "-": BUTTONS["zoom-out"],
  f: BUTTONS.fit,
  ",": BUTTONS.back,
  ".": BUTTONS.forward,
  l: BUTTONS.latest,
  c: () => page.selected?.children.length && stage.toggle(page.selected),
  "/": () => $("search").select(),
  Escape: () => select(null, false),
  ArrowLeft: () => walk((node) => node.parent),
  ArrowRight: () => walk((node) => node.children[0]),
  ArrowUp: () => walk((node) => sibling(node, -1)),
  ArrowDown: () => walk((node) => sibling(node, 1)),
};

for (const [id, action] of Object.entries(BUTTONS)) $(id).onclick = action;
document.onkeydown = (event) => {
  const isForInput = event.target === $("search")
    || (event.target === $("scrub") && event.key.startsWith("Arrow"));
  if (isForInput || event.ctrlKey || event.metaKey || event.altKey || !KEYS[event.key]) return;
  event.preventDefault();
  KEYS[event.key]();
};
$("search").oninput = search;
$("search").onkeydown = (event) => event.key === "Enter" && selectMatch(event.shiftKey ? -1 : 1);
$("scrub").oninput = () => seek($("scrub").valueAsNumber);
$("transitions").onwheel = (event) => step(Math.sign(event.deltaY));
matchMedia("(prefers-color-scheme: dark)").onchange = refresh;
addEventListener("resize", refresh);
render($("legend"), ["RUNNING", "SUCCESS", "FAILURE", "HALTED"].map(badge));

const recording = $("recording");
if (recording) {
  setLink("IDLE", "Recording");
  receive(JSON.parse(recording.textContent));
} else {
  const onUpdate = (update) => {
    receive(update);
    page.history.trim();
    setLink("SUCCESS", "Live");
  };
  stayConnected(onUpdate, (trouble) => setLink("FAILURE", trouble));
}
refresh();
