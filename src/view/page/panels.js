// The side panels: the last failure, the selected node and the blackboard.

const ENTRIES_SHOWN = 200;
/** The values that the user has folded or unfolded, by path. */
const folds = new Map();

const toNode = (node) =>
  h("button", { class: "to-node", onclick: () => select(node, true) }, node.name);
const placeOf = ({ file, line }) => `${file.split("/").at(-1)}:${line}`;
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
      h("span", { title: node.description }, node.type === node.name ? node.kind : node.type),
      h("span", {}, when)),
    failure && [
      h("h2", {}, `Last failed at ${seconds(failure.time)}`),
      h("p", { class: "reason" },
        failure.cause !== node.id && [toNode(nodes[failure.cause]), ": "], reasonOf(failure)),
    ],
    goal && [
      h("h2", {}, "Goal"),
      h("div", {},
        valueView("state", goal.state), valueView("id", goal.id),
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

function portView({ name, text, keys, is_default }, state) {
  const valueOf = (key) => state.entries.get(key.key)?.value ?? "not set";
  const path = `port ${name}`;
  if (keys.length === 1 && /^\s*\{[^{}]*\}\s*$/.test(text)) {
    return valueView(name, valueOf(keys[0]), path, 0, text);
  }
  return h("div", { class: "value" },
    h("span", { class: "name" }, name), text,
    is_default && h("span", { class: "faint" }, " (default)"),
    keys.map((key) => valueView(null, valueOf(key), `${path} ${key.key}`, 0, key.name)));
}

function blackboardPanel({ nodes, scopes }, state, query) {
  const nameOf = (scope) => pathTo(nodes[scopes[scope]])
    .filter((node) => node.kind === "SubTree").map((node) => node.name).join(" › ");
  const all = [...state.entries.values()];
  const matching = query ? all.filter((entry) => entry.name.toLowerCase().includes(query)) : [];
  const entries = (matching.length ? matching : all)
    .sort((a, b) => a.scope - b.scope || (a.name < b.name ? -1 : 1));
  const rows = entries.slice(0, ENTRIES_SHOWN).flatMap((entry, at) => [
    entry.scope !== (entries[at - 1]?.scope ?? 0) && h("p", { class: "scope" }, nameOf(entry.scope)),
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

/** A value is a string as it should be shown, or else has a `label`, `parts` and `more` of them. */
function valueView(name, value, path, openLevels = 0, key = null) {
  const heading = [
    name != null && h("span", { class: "name" }, name),
    key != null && h("span", { class: "key" }, key),
  ];
  if (typeof value === "string") return h("div", { class: "value" }, heading, value);
  const isOpen = folds.get(path) ?? openLevels > 0;
  const onclick = (event) => {
    event.preventDefault();
    folds.set(path, !isOpen);
    refresh();
  };
  // Unfolding a message shows all of it, except for the items of its lists.
  const levelsBelow = value.is_list ? 0 : folds.get(path) ? Infinity : openLevels - 1;
  return h("details", { class: "value", open: isOpen ? "" : null },
    h("summary", { onclick }, heading, h("span", { class: "faint" }, value.label)),
    isOpen && value.parts.map(([part, inner]) =>
      valueView(part, inner, `${path}.${part}`, inner.is_list ? 0 : levelsBelow)),
    isOpen && value.more > 0 && h("div", { class: "value faint" }, `… ${value.more} more`));
}
