// What the buttons and the keys do.

function selectMatch(step) {
  const { found, selected } = page;
  const at = found.indexOf(selected);
  if (!found.length) return;
  select(found.at((at < 0 ? Math.min(step, 0) : at + step) % found.length), true);
  bringUpNodePanel();
}

/** Goes to the failure or halt that `pick` finds, given all of them and the place in the timeline. */
function seekIncident(pick) {
  const { history, tree, query } = page;
  const row = pick(chosenIncidents(history, tree.nodes, query), history.cursor ?? Infinity);
  if (row) visit(tree.nodes[row.cause ?? row.node], row);
}

/** Moves the selection to the node that `next` gives for the present one. */
function walk(next) {
  const node = page.selected ? next(page.selected) : page.tree.nodes[0];
  if (node) select(node, true);
}

const sibling = (node, step) => node.parent?.children[node.parent.children.indexOf(node) + step];
const step = (rows) => seek(page.history.position + rows);
const pan = (x, y) => (follow(false), stage.pan(80 * x, 80 * y));

const BUTTONS = {
  "zoom-in": () => stage.zoom(1.3),
  "zoom-out": () => stage.zoom(1 / 1.3),
  fit: () => (follow(false), stage.fit()),
  follow: () => follow(!page.isFollowing),
  collapse: () => (follow(false), stage.collapseAll()),
  expand: () => stage.expandAll(),
  back: () => step(-1),
  forward: () => step(1),
  "back-to-failure": () => seekIncident((rows, place) => rows.findLast((row) => row.at < place)),
  "next-failure": () => seekIncident((rows, place) => rows.find((row) => row.at > place) ?? (place === Infinity && rows[0])),
  list: () => (($("list").ariaPressed = $("list").ariaPressed !== "true"), refresh()),
  latest: () => seek(null),
};
const KEYS = {
  "+": BUTTONS["zoom-in"],
  "=": BUTTONS["zoom-in"],
  "-": BUTTONS["zoom-out"],
  f: BUTTONS.fit,
  ",": BUTTONS.back,
  ".": BUTTONS.forward,
  p: BUTTONS["back-to-failure"],
  n: BUTTONS["next-failure"],
  l: BUTTONS.latest,
  c: () => page.selected?.children.length && stage.toggle(page.selected),
  "/": () => $("search").select(),
  Escape: () => select(null, false),
  ArrowLeft: ({ shiftKey }) => (shiftKey ? pan(1, 0) : walk((node) => node.parent)),
  ArrowRight: ({ shiftKey }) => (shiftKey ? pan(-1, 0) : walk((node) => node.children[0])),
  ArrowUp: ({ shiftKey }) => (shiftKey ? pan(0, 1) : walk((node) => sibling(node, -1))),
  ArrowDown: ({ shiftKey }) => (shiftKey ? pan(0, -1) : walk((node) => sibling(node, 1))),
};

for (const [id, action] of Object.entries(BUTTONS)) $(id).addEventListener("click", action);
document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  const isForTarget = target === $("search") || (key.startsWith("Arrow") && target.closest("input, select, aside"));
  if (isForTarget || event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(KEYS, key)) return;
  event.preventDefault();
  KEYS[key](event);
});
$("search").addEventListener("input", search);
$("search").addEventListener("keydown", ({ key, shiftKey }) => {
  if (key === "Enter") selectMatch(shiftKey ? -1 : 1);
  if (key !== "Escape") return;
  $("search").value = "";
  search();
  $("tree").focus();
});
$("kind").addEventListener("change", refresh);
$("scrub").addEventListener("input", () => seek($("scrub").valueAsNumber));
$("transitions").addEventListener("wheel", ({ deltaY }) => {
  if ($("list").ariaPressed !== "true") step(Math.sign(deltaY));
  else if (deltaY < 0) BUTTONS["back-to-failure"]();
  else if (page.history.cursor !== null) BUTTONS["next-failure"]();
}, { passive: true });
