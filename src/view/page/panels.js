// The side panels: the last failure, the selected node and the blackboard.

const ENTRIES_SHOWN = 200;

/** A node's name, which leads to the node and, if `row` is one, back to that moment. */
const toNode = (node, row = null) =>
  h("button", { class: "to-node", onclick: () => (visit(node, row), bringUpNodePanel()) }, node.title);
const callsAbove = (node) =>
  pathTo(node).filter((step) => step.kind === "SubTree").map((step) => step.title).join(" › ");
const placeOf = ({ file, line }) =>
  `${file.split("/").at(-1).replace(/^(.{16}).{3,}(.{20})$/u, "$1…$2")}:${line}`;
const reasonOf = (failure) => failure.reason
  ?? (page.hasOnlyTransitions ? "The reason is not in this recording." : "It returned FAILURE and gave no reason.");
const faint = (...words) => h("p", { class: "faint" }, words);

function failurePanel({ nodes }, state, failure) {
  if (!failure) return [];
  const [node, { origin }] = [nodes[failure.cause], failure];
  const isOfThisRun = failure.run === state.run?.run && failure.session === state.run?.session;
  return [
    h("div", { class: "spread" },
      h("h2", {}, failure.status === "FAULT" ? "Fault" : "Last failure"),
      h("span", { class: "faint" }, !isOfThisRun && `run ${failure.run}, `, seconds(origin.time))),
    h("h3", {}, toNode(node, origin)),
    h("p", { class: "reason" }, reasonOf(failure)),
    isOfThisRun && repeatView(state.repeats.get(node.id), failure),
    origin.read?.size > 0 && origin.node === node.id && h("p", { class: "read" }, inBrief(pairsOf(origin.read))),
    h("p", { class: "path" }, pathTo(node).flatMap((step) => [step.parent && " › ", toNode(step)])),
  ];
}

function repeatView(repeat, failure) {
  return repeat && faint(`${repeat.times} times in a row, the last at ${seconds(repeat.time)}`,
    repeat.reason !== failure.reason && `: ${reasonOf(repeat)}`);
}

function nodePanel({ nodes }, history, node) {
  if (!node) return [h("h2", {}, "Node"), faint("Select a node to see its ports and its goal.")];
  const { state } = history;
  const [change, start, failure] = [state.statuses, state.starts, state.failures]
    .map((changes) => changes.get(node.id));
  const when = change && `${change === start ? "since" : "at"} ${seconds(change.time)}`;
  return [
    h("h2", {}, "Node"),
    h("div", { class: "spread" }, h("h3", {}, node.title), badge(state.statusOf(node))),
    h("div", { class: "spread faint" },
      h("span", {}, node.type === node.name ? node.kind : node.type),
      h("span", {}, when)),
    change?.guard && [
      h("h2", {}, "Halted by"),
      h("p", { class: "reason halt" }, toNode(nodes[change.guard.node], change), readBy(change.guard)),
    ],
    failure && [
      h("div", { class: "spread" },
        h("h2", {}, `Failed at ${seconds(failure.time)}`),
        failure.at != null && failure.at !== history.cursor
          && h("button", { class: "to-node faint", onclick: () => visit(node, failure) }, "Go there")),
      h("p", { class: "reason" },
        failure.cause !== node.id && [toNode(nodes[failure.cause], failure.origin), ": "], reasonOf(failure)),
      repeatView(state.repeats.get(node.id), failure),
    ],
    goalView(node, history),
    portsView(node, change, state),
    node.file && [
      h("h2", {}, "Source"),
      h("p", { class: "faint", title: node.file }, placeOf(node)),
      h("pre", {}, node.source),
    ] || [],
  ].flat();
}

function goalView(node, { state, goalEnds }) {
  const sent = state.sent.get(node.id);
  const goal = state.goals.get(node.id) ?? sent;
  if (!goal || goal.state === "waited") return [];
  if (goal.state === "waiting") {
    return state.statusOf(node) === "RUNNING" ? [h("h2", {}, "Waiting"), h("p", { class: "reason halt" }, goal.feedback)] : [];
  }
  const last = goalEnds.get(goal.id);
  const hasSequel = last && (goal.state === "canceling" || (state.statusOf(node) === "HALTED" && last !== goal));
  return [
    h("h2", {}, "Goal"),
    h("div", {},
      field("state", goal.state),
      hasSequel && field("then", last.state === "canceling" ? "no end has been heard of" : `${last.state} at ${seconds(last.time)}`),
      field("id", goal.id),
      ["goal", "feedback", "result"].map((part) => {
        const message = (part === "goal" ? sent : goal)?.[part];
        return message != null && valueView(part === "goal" ? "sent" : part, message, part, 2);
      })),
  ];
}

const field = (name, text) => h("div", { class: "value" }, h("span", { class: "name" }, name), text);

/** A node that has ended shows the values that it ended with, and what has become of them since. */
function portsView(node, change, state) {
  if (!node.ports.length) return [];
  const then = change?.entries;
  const isLeftOut = change?.isLeftOver && change.status !== "RUNNING" && node.keys.length > 0;
  return [
    h("h2", {}, then ? `Ports at ${seconds(change.time)}` : "Ports"),
    isLeftOut && faint(`Their values at ${seconds(change.time)} were left out. These are later ones.`),
    h("div", {}, node.ports.flatMap((port) => [portView(port, then ?? state.entries), then && laterView(port, then, state)])),
  ];
}

function portView({ name, text, keys = [], is_default }, known) {
  const entries = keys.map((key) => known.get(key)).filter(Boolean);
  const isPointer = /^\s*\{[^{}]*\}\s*$/.test(text);
  if (isPointer && entries.length === 1) {
    // A port that names a field shows the key that holds it.
    const key = text.includes(".") && !text.includes(`${entries[0].name}}`) ? `${text} of ${entries[0].name}` : text;
    return valueView(name, entries[0].value, `port ${name}`, 0, key);
  }
  const remark = isPointer ? (page.hasOnlyTransitions ? "not recorded" : "not set") : is_default && " (default)";
  return h("div", { class: "value" },
    h("span", { class: "name" }, name), h("span", { class: isPointer ? "key" : null }, text),
    remark && h("span", { class: "faint" }, remark),
    entries.map((entry) => valueView(null, entry.value, `port ${name} ${entry.key}`, 0, entry.name)));
}

function laterView({ keys = [] }, then, state) {
  const changed = keys.filter((key) => JSON.stringify(then.get(key)?.value) !== JSON.stringify(state.entries.get(key)?.value));
  return changed.length > 0
    && h("div", { class: "value later faint" }, `since changed: ${inBrief(pairsOf(state.entriesOf(changed))) || "not set"}`);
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
    !all.length && faint(page.hasOnlyTransitions ? "It is not in this recording." : "No key has a value."),
    hidden > 0 && faint(`${hidden} more. The search box finds keys by name.`),
  ];
}
