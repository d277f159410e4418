// The side panels: the last failure, the selected node and the blackboard.

const ENTRIES_SHOWN = 200;
/** The values that the user has folded or unfolded, by path. */
const folds = new Map();

const toNode = (node) =>
  h("button", { class: "to-node", onclick: () => select(node, true) }, node.name);
const callsAbove = (node) =>
  pathTo(node).filter((step) => step.kind === "SubTree").map((step) => step.name).join(" › ");
const placeOf = ({ file, line }) =>
  `${file.split("/").at(-1).replace(/^(.{16}).{3,}(.{20})$/u, "$1…$2")}:${line}`;
const reasonOf = (failure) => failure.reason ?? "It returned FAILURE and gave no reason.";

function failurePanel({ nodes }, { lastFailure: failure }) {
  if (!failure) return [];
  const node = nodes[failure.cause];
  return [
    h("div", { class: "spread" },
      h("h2", {}, failure.status === "FAULT" ? "Fault" : "Last failure"),
      h("span", { class: "faint" }, seconds(failure.time))),
    h("h3", {}, toNode(node)),
    h("p", { class: "reason" }, reasonOf(failure)),
    h("p", { class: "path" }, pathTo(node).flatMap((step) => [step.parent && " › ", toNode(step)])),
  ];
}

function nodePanel({ nodes }, state, node) {
  if (!node) {
    return [h("h2", {}, "Node"), h("p", { class: "faint" }, "Select a node to see its ports and its goal.")];
  }
  const [change, start, failure, goal] = [state.statuses, state.starts, state.failures, state.goals]
    .map((changes) => changes.get(node.id));
  const when = change && `${change === start ? "since" : "at"} ${seconds(change.time)}`;
  return [
    h("h2", {}, "Node"),
    h("div", { class: "spread" }, h("h3", {}, node.name), badge(state.statusOf(node))),
    h("div", { class: "spread faint" },
      h("span", {}, node.type === node.name ? node.kind : node.type),
      h("span", {}, when)),
    failure && [
      h("h2", {}, `Failed at ${seconds(failure.time)}`),
      h("p", { class: "reason" },
        failure.cause !== node.id && [toNode(nodes[failure.cause]), ": "], reasonOf(failure)),
    ],
    goal && [
      h("h2", {}, "Goal"),
      h("div", {},
        // A halted leaf hears no more of its goal, so "canceling" would stay there.
        valueView("state", goal.state === "canceling" ? "asked to cancel" : goal.state),
        valueView("id", goal.id),
        goal.feedback != null && valueView("feedback", goal.feedback, "feedback", 2)),
    ],
    node.ports.length > 0 && [
      h("h2", {}, "Ports"),
      h("div", {}, node.ports.map((port) => portView(port, state))),
    ],
    h("h2", {}, "Source"),
    h("p", { class: "faint", title: node.file }, placeOf(node)),
    h("pre", {}, node.source),
  ].flat();
}

function portView({ name, text, keys = [], is_default }, state) {
  const entries = keys.map((key) => state.entries.get(key)).filter(Boolean);
  const isPointer = /^\s*\{[^{}]*\}\s*$/.test(text);
  if (isPointer && entries.length === 1) return valueView(name, entries[0].value, `port ${name}`, 0, text);
  const remark = isPointer ? "not set" : is_default && " (default)";
  return h("div", { class: "value" },
    h("span", { class: "name" }, name), h("span", { class: isPointer ? "key" : null }, text),
    remark && h("span", { class: "faint" }, remark),
    entries.map((entry) => valueView(null, entry.value, `port ${name} ${entry.key}`, 0, entry.name)));
}

function blackboardPanel({ nodes, scopes }, state, query) {
  const all = [...state.entries.values()];
  const matching = query ? all.filter((entry) => entry.name.toLowerCase().includes(query)) : [];
  const entries = (matching.length ? matching : all)
    .sort((a, b) => a.scope - b.scope || (a.name < b.name ? -1 : 1));
  const rows = entries.slice(0, ENTRIES_SHOWN).flatMap((entry, at) => [
    entry.scope !== (entries[at - 1]?.scope ?? 0)
      && h("p", { class: "scope" }, callsAbove(nodes[scopes[entry.scope]?.caller])),
    valueView(entry.name, entry.value, `key ${entry.key}`),
  ]);
  const hidden = all.length - Math.min(entries.length, ENTRIES_SHOWN);
  return [
    h("h2", {}, "Blackboard"),
    h("div", {}, rows),
    !all.length && h("p", { class: "faint" }, "No key has a value."),
    hidden > 0 && h("p", { class: "faint" }, `${hidden} more. The search box finds keys by name.`),
  ];
}

/** A value as src/record/bounded_json.rs writes it. Messages and lists unfold. */
function valueView(name, value, path, openLevels = 0, key = null) {
  const heading = [
    name != null && h("span", { class: "name" }, name),
    key != null && h("span", { class: "key" }, key),
  ];
  const isList = Array.isArray(value);
  if (!isCompound(value)) return h("div", { class: "value" }, heading, scalar(value));
  const isOpen = folds.get(path) ?? openLevels > 0;
  const onclick = (event) => {
    event.preventDefault();
    folds.set(path, !isOpen);
    refresh();
  };
  // Unfolding a message shows all of it but its lists.
  const levelsBelow = isList ? 0 : folds.get(path) ? Infinity : openLevels - 1;
  const partView = ([part, inner]) => valueView(isCut(inner) ? null : part, inner,
    `${path}.${part}`, Array.isArray(inner) ? 0 : levelsBelow);
  return h("details", { class: "value", open: isOpen ? "" : null },
    h("summary", { onclick }, heading, h("span", { class: "faint" }, summaryOf(value))),
    isOpen && Object.entries(value).filter(([part]) => part !== "__type").map(partView));
}

const isCompound = (value) => typeof value === "object" && value !== null;
const isCut = (value) => typeof value === "string" && /^… \d+ more$/.test(value);
const scalar = (value) => (value === "" ? '""' : String(value));

function summaryOf(value) {
  if (!Array.isArray(value)) return value.__type ?? `${Object.keys(value).length} fields`;
  const cut = isCut(value.at(-1)) ? parseInt(value.at(-1).slice(2)) - 1 : 0;
  const isShort = value.length <= 8 && !value.some(isCompound);
  return isShort ? `[${value.map(scalar).join(", ")}]` : `${value.length + cut} items`;
}
