// Places the cards: the root on the left, children from top to bottom. A tree too tall for the
// window continues in further columns, as a newspaper does.

const CARD_HEIGHT = 34;
const ROW_HEIGHT = 40;
const LEVEL_GAP = 30;
const COLUMN_GAP = 56;
/** Room above wrapped children, for the line that leads to their later columns. */
const HEADROOM = 20;

const openChildren = (node) => (node.isCollapsed ? [] : node.children);

/** Gives every visible node `x`, `y` and `width`. Returns those nodes, parents first, and the size. */
function layOut(nodes, room) {
  const visible = [];
  for (let id = 0; id < nodes.length; id = nodes[id].isCollapsed ? nodes[id].end : id + 1) {
    visible.push(nodes[id]);
  }
  const [root] = visible;
  root.width = root.textWidth;
  for (const node of visible) {
    // Siblings line up, but a wide leaf does not push its siblings' subtrees to the right.
    for (const areLeaves of [true, false]) {
      const peers = openChildren(node).filter((child) => !child.children.length === areLeaves);
      const width = peers.reduce((widest, child) => Math.max(widest, child.textWidth), 0);
      for (const child of peers) child.width = width;
    }
  }

  const scaleWith = (limit) => {
    measure(visible, limit);
    return Math.min(room.width / root.blockWidth, room.height / root.blockHeight);
  };
  let best = { limit: Infinity, scale: scaleWith(Infinity) };
  // One column reads best, so it stays for as long as its text is legible.
  if (best.scale < 0.5) {
    for (let limit = root.blockHeight / 1.5; limit > 12 * ROW_HEIGHT; limit /= 1.12) {
      const scale = scaleWith(limit);
      if (scale > best.scale * 1.02) best = { limit, scale };
    }
  }
  measure(visible, best.limit);

  root.x = root.top = 0;
  for (const node of visible) {
    node.y = node.top + node.middle;
    for (const child of openChildren(node)) {
      child.x = node.x + child.offsetX;
      child.top = node.top + child.offsetY;
    }
  }
  return { visible, width: root.blockWidth, height: root.blockHeight };
}

/** Sizes the block of each subtree, beginning a new column where one would grow past `limit`. */
function measure(visible, limit) {
  for (let at = visible.length - 1; at >= 0; at--) {
    const node = visible[at];
    const children = openChildren(node);
    node.blockWidth = node.width;
    node.blockHeight = ROW_HEIGHT;
    node.middle = ROW_HEIGHT / 2;
    if (!children.length) continue;

    const total = children.reduce((sum, child) => sum + child.blockHeight, 0);
    const headroom = total > limit && children.length > 1 ? HEADROOM : 0;
    let [x, y, column, lastOfFirstColumn] = [node.width + LEVEL_GAP, headroom, 0, null];
    for (const child of children) {
      if (y > headroom && y - headroom + child.blockHeight > limit) {
        [x, y, column] = [node.blockWidth + COLUMN_GAP, headroom, column + 1];
      }
      child.offsetX = x;
      child.offsetY = y;
      child.column = column;
      if (column === 0) lastOfFirstColumn = child;
      y += child.blockHeight;
      node.blockWidth = Math.max(node.blockWidth, x + child.blockWidth);
      node.blockHeight = Math.max(node.blockHeight, y);
    }
    const middleOf = (child) => child.offsetY + child.middle;
    node.middle = (middleOf(children[0]) + middleOf(lastOfFirstColumn)) / 2;
  }
}

/** Adds the line from a node's parent to the node to the pen's path. */
function traceEdge(pen, node) {
  const { parent } = node;
  const trunk = parent.x + parent.width + LEVEL_GAP * 0.6;
  const branch = node.x - LEVEL_GAP * 0.4;
  pen.moveTo(parent.x + parent.width, parent.y);
  pen.lineTo(trunk, parent.y);
  if (node.column > 0) {
    pen.lineTo(trunk, parent.top + HEADROOM / 2);
    pen.lineTo(branch, parent.top + HEADROOM / 2);
  }
  pen.lineTo(branch, node.y);
  pen.lineTo(node.x, node.y);
}
