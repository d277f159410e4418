// Joins the parts: takes news from the executor or from the file, and shows the chosen moment.

/** After this much news, an open page takes the node's shorter history in place of its own. */
const MOST_BYTES = 32 << 20;
const MOST_BYTES_LOOKING_BACK = 128 << 20;

const recording = $("recording") && JSON.parse($("recording").textContent);
const link = recording ? null : new Link();
const page = {
  tree: NO_TREE,
  history: new History([]),
  /** How much news it has had, and the query that asks for what follows. */
  bytes: 0,
  place: null,
  hasOnlyTransitions: Boolean(recording?.only_transitions),
  lastFailure: null,
  selected: null,
  query: "",
  found: [],
  isFollowing: false,
};
const stage = new Stage($("tree"), {
  onChange: repaint,
  onSelect: (node) => (select(node, false), node && bringUpNodePanel()),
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
    const leaf = page.isFollowing && runningLeaf(tree, state);
    if (leaf) stage.reveal(leaf);
    showPanels(state);
  }
  const failure = page.lastFailure?.run === state.run?.run ? page.lastFailure : null;
  const blamed = new Set(pathTo(tree.nodes[failure?.cause]));
  paint($("tree"), stage.layout, stage.camera, { state, selected, blamed, found: new Set(page.found) });
  [nextFrame, arePanelsStale] = [null, false];
}

function showPanels(state) {
  const { tree, history, selected, found, query } = page;
  const facts = [
    count(tree.nodes.length, "node"),
    state.run && `run ${state.run.run}`,
    state.restored && "restored after a restart",
    history.cursor !== null && `looking back at ${seconds(state.time)}`,
  ];
  render($("heading"), h("h1", {}, tree.id || "bt_executor"), tree.nodes.length > 0 && [
    badge(statusOfRun(state)), h("span", { class: "faint" }, facts.filter(Boolean).join(" · ")),
  ]);
  const match = found.includes(selected) ? `${found.indexOf(selected) + 1}/` : "";
  render($("matches"), query && `${match}${found.length}`);
  $("empty").hidden = tree.nodes.length > 0;
  showLink();
  page.lastFailure = history.lastFailure;
  render($("failure"), failurePanel(tree, state, page.lastFailure));
  render($("node"), nodePanel(tree, history, selected ?? runningLeaf(tree, state)));
  render($("blackboard"), blackboardPanel(tree, state, query));
  showTimeline(history, tree.nodes, query);
}

function statusOfRun(state) {
  if (state.ending || !state.run) return state.ending?.status ?? "IDLE";
  if (recording && page.history.cursor === null) return "NO ENDING";
  return state.isPaused ? "PAUSED" : "RUNNING";
}

/** Says where the page's knowledge comes from, and what it lacks. */
function showLink() {
  const { status, words, warning } = link?.report ?? { status: "IDLE", words: "Recording" };
  $("link").className = status;
  document.body.classList.toggle("stale", Boolean(warning));
  render($("link"), words);
  const { tree, history } = page;
  const notices = [
    warning, stoppingNotice(tree, history), keptNotice(tree, history.state), ...(recording?.notices ?? []), ...gapNotices(history),
  ];
  render($("notices"), notices.filter(Boolean).map((notice) => h("p", {}, notice)));
}

/** The end of a run is not always the end of the robot's motion. */
function stoppingNotice({ nodes }, { state, latest, goalEnds }) {
  const { ending, stopping } = state.run === latest.run ? latest : state;
  const goals = ending ? [...stopping.values()].filter(({ id }) => isStopping(goalEnds.get(id))) : [];
  if (!goals.length) return null;
  const leaves = [...new Set(goals.map((goal) => oneLine(nodes[goal.node].title)))];
  return `May still be running: ${count(goals.length, "goal")} of ${leaves.slice(0, 5).join(", ")}${leaves.length > 5 ? " and others" : ""}. `
    + `${goals.length > 1 ? "They were" : "It was"} told to stop, and no end has been heard of.`;
}

/** Where a run from before a restart stands and how old it is, for whoever decides on resuming it. */
function keptNotice(tree, state) {
  if (!state.awaitsResume || state.ending) return null;
  const isRunning = (node) => state.statusOf(node) === "RUNNING";
  const tips = tree.nodes.filter((node) => isRunning(node) && !node.children.some(isRunning));
  const place = tips.slice(0, 5).map((node) => oneLine(node.title)).join(", ") || "its start";
  const isNow = !recording && page.history.cursor === null;
  const saved = state.restored.saved_unix_ms;
  // The robot's clock may be ahead of the browser's.
  const age = span(Math.max(isNow ? Date.now() : 0, state.run?.unix_ms ?? 0) - saved);
  return `A kept run waits for ~/resume at ${place}${tips.length > 5 ? " and others" : ""}. `
    + `It was saved ${age} ${isNow ? "ago" : "before the restart"}, on ${new Date(saved).toLocaleString()}.`;
}

/** In whole minutes, so that a screen reader is not told again each second. */
function span(milliseconds) {
  const minutes = Math.floor(milliseconds / 60000);
  if (minutes < 1) return "under a minute";
  const parts = [[Math.floor(minutes / 1440), "day"], [Math.floor(minutes / 60) % 24, "hour"], [minutes % 60, "minute"]];
  return parts.filter(([value]) => value).map(([value, unit]) => count(value, unit)).join(" ");
}

function receive(news, session = null) {
  const tree = news.earlier && (news.tree ?? NO_TREE);
  const isNew = tree && (tree === NO_TREE ? page.tree !== tree : JSON.stringify(tree) !== page.tree.signature);
  if (isNew) adopt(tree === NO_TREE ? tree : prepare(tree, news.titles, page.tree));
  page.history.receive(news, session);
  if (isNew) showWhatMatters();
  if (tree || news.changes.length) refresh();
}

/** Shows another tree, from its start. A node that is where it was stays selected. */
function adopt(tree) {
  page.selected = page.selected && tree.nodes.find((node) => node.twin === page.selected);
  const isLaidOutAlike = tree.nodes.length === page.tree.nodes.length && tree.nodes.every((node) => node.twin);
  Object.assign(page, { tree, history: new History(tree.nodes), bytes: 0 });
  document.title = [tree.id, "bt_executor"].filter(Boolean).join(" · ");
  stage.show(tree.nodes, isLaidOutAlike);
  search();
}

/** A phone cannot show much of a tree legibly, so it begins at the failure or the running leaf. */
function showWhatMatters() {
  const { tree, history: { state } } = page;
  const node = runningLeaf(tree, state) ?? tree.nodes[page.history.lastFailure?.cause];
  if (node && innerWidth < 600 && stage.camera.scale < NAME_SCALE) stage.reveal(node);
}

const isFull = () => page.bytes > (page.history.cursor === null ? MOST_BYTES : MOST_BYTES_LOOKING_BACK);

function receiveLive({ news, session, serial }, bytes) {
  const { history: before, tree } = page;
  const startsOver = isFull();
  if (startsOver) Object.assign(page, { history: new History(tree.nodes), bytes: 0 });
  if (news.earlier || news.changes.length) page.bytes += bytes;
  receive(news, session);
  const place = before.rows[before.cursor];
  if (startsOver && place && page.tree === tree) {
    page.history.seek(page.history.rows.findIndex((row) => row.serial >= place.serial));
  }
  page.place = `session=${session}&after=${serial}`;
  showLink();
}

function select(node, reveals) {
  page.selected = node;
  if (!node) document.body.classList.remove("inspecting");
  if (node && reveals) {
    follow(false);
    stage.reveal(node);
  }
  refresh();
}

/** In one column, the node's panel is far below the tree until someone asks for a node. */
function bringUpNodePanel() {
  document.body.classList.add("inspecting");
  if (getComputedStyle(document.body).display === "flex") $("node").scrollIntoView({ block: "nearest" });
}

/** Opens a recording, at the tick that broke a rule if one did. That gets a row of its own. */
function openRecording({ news, broken }) {
  const [time, words] = broken ?? [];
  // Times may be rounded, and the simulator's own halt may come at the same one.
  const isAfter = (change) => change.time > time + 0.0005
    || (change.time >= time - 0.0005 && change.node === 0 && change.status === "HALTED");
  const after = news.changes.findIndex(isAfter);
  const at = after < 0 ? news.changes.length : after;
  const row = broken && at > 0 && { is: "broken", time, words, serial: news.changes[at - 1].serial + 0.5 };
  if (row) news.changes.splice(at, 0, row);
  receive(news);
  if (row) seek(row.at);
  if (row) showWhatMatters();
}

/** Selects a node, at the moment of a row if one is given. */
function visit(node, row) {
  if (row?.at != null && page.history.rows[row.at] === row) seek(row.at);
  if (node) select(node, true);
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
  for (const node of page.tree.nodes) {
    node.isFound = Boolean(query)
      && (has(node.title) || has(node.type) || node.ports.some((port) => !port.is_default && has(port.text)));
  }
  page.found = page.tree.nodes.filter((node) => node.isFound);
  refresh();
}

matchMedia("(prefers-color-scheme: dark)").onchange = refresh;
addEventListener("resize", refresh);
render($("legend"), ["RUNNING", "SUCCESS", "FAILURE", "HALTED", "SKIPPED"].map(badge));
if (recording) {
  openRecording(recording);
} else {
  link.follow(() => (isFull() || !page.place ? "after=0" : page.place), receiveLive);
  setInterval(showLink, 500);
}
refresh();
