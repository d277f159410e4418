// A tree's nodes, made ready to be shown.

const NO_TREE = { id: "", signature: "", nodes: [], scopes: [] };

/** Links the nodes. Those that are where they were in `before` get their `twin` there. */
function prepare(tree, titles, before) {
  tree.signature = JSON.stringify(tree);
  tree.id = tree.scopes[0]?.tree_id ?? "";
  tree.nodes.forEach((node, id) => {
    const parent = tree.nodes[node.parent];
    const twin = parent ? parent.twin?.children[parent.children.length] : before.nodes[0];
    Object.assign(node, { id, parent, children: [], end: id + 1, title: titles[id] });
    node.twin = twin?.name === node.name ? twin : null;
    node.keys = node.ports.flatMap((port) => port.keys ?? []);
    parent?.children.push(node);
  });
  for (const node of tree.nodes.toReversed()) {
    node.end = node.children.at(-1)?.end ?? node.end;
    node.isCollapsed = node.children.length > 0 && Boolean(node.twin?.isCollapsed);
  }
  for (const node of before.nodes) node.twin = null;
  return tree;
}

/** The nodes from the root down to `node`. */
function pathTo(node) {
  const path = [];
  for (; node; node = node.parent) path.push(node);
  return path.reverse();
}

/** Follows the running child that started last, from the root down. */
function runningLeaf(tree, state) {
  const serialOf = (node) => state.statuses.get(node.id).serial;
  let leaf = null;
  for (let nodes = tree.nodes.slice(0, 1); ; nodes = leaf.children) {
    const running = nodes.filter((node) => state.statusOf(node) === "RUNNING");
    if (!running.length) return leaf;
    leaf = running.reduce((a, b) => (serialOf(a) > serialOf(b) ? a : b));
  }
}
