// Draws the tree on a canvas. Only what is in the window is drawn, and text only where it is legible.

const FONT = getComputedStyle(document.body).fontFamily;
const NAME_FONT = `600 13px ${FONT}`;
const DETAIL_FONT = `10.5px ${FONT}`;
const TEXT_LEFT = 27;
const TEXT_RIGHT = 12;
const LONGEST_TEXT = 215;
const KNOB_RADIUS = 7;
/** The scales from which a card's first and second lines can be read. */
const NAME_SCALE = 0.4;
const DETAIL_SCALE = 0.55;

const SIGNS = Object.fromEntries(
  Object.entries(LOOKS).map(([status, { sign }]) => [status, new Path2D(sign)]));
/** What a node shows where its status would be, while it has none. */
const KIND_SIGNS = {
  Control: new Path2D("M1 6h4m5-4H5v8h5M5 6h5"),
  Decorator: new Path2D("M6 1l5 5-5 5-5-5z"),
  Action: new Path2D("M7 1L2.5 7H6l-1 4 4.5-6H6z"),
  Condition: new Path2D("M3.5 4a2.5 2.5 0 1 1 2.5 2.5v1M6 10.5v.1"),
  SubTree: new Path2D("M1.5 4h6.5v6.5H1.5zM4 1.5h6.5V8"),
};

/** Gives every node its two lines of text, cut to fit, and the `textWidth` that they need. */
function label(nodes) {
  const pen = document.createElement("canvas").getContext("2d");
  const fitter = (font) => {
    const known = new Map();
    return (text) => {
      if (!known.has(text)) {
        pen.font = font;
        known.set(text, fitted(pen, text));
      }
      return known.get(text);
    };
  };
  const [fitName, fitDetail] = [fitter(NAME_FONT), fitter(DETAIL_FONT)];
  for (const node of nodes) {
    const [name, detail] = [fitName(oneLine(node.title)), fitDetail(oneLine(detailOf(node)))];
    node.lines = [name.text, detail.text];
    node.textWidth = Math.ceil(Math.max(name.width, detail.width)) + TEXT_LEFT + TEXT_RIGHT;
  }
}

/** The type, or where the name gives that already, a short first setting. */
function detailOf({ name, type, kind, ports }) {
  const calls = kind === "SubTree" ? ports.find((port) => port.name === "ID")?.text : null;
  if (calls != null && calls !== name) return `${type} ${calls}`;
  if (type !== name) return type;
  const setting = ports.find((port) => !port.is_default && !port.text.startsWith("{"));
  const text = setting ? `${setting.name} = ${setting.text}` : "";
  return text.length <= 24 ? text : setting.text;
}

function fitted(pen, whole) {
  const characters = [...whole.slice(0, 120)];
  let text = characters.join("");
  let { width } = pen.measureText(text);
  while (width > LONGEST_TEXT) {
    characters.length = Math.min(characters.length - 1, Math.floor(characters.length * LONGEST_TEXT / width));
    text = `${characters.join("")}…`;
    ({ width } = pen.measureText(text));
  }
  return { text, width };
}

function paint(canvas, { visible }, camera, { state, selected, found, blamed }) {
  const pen = cleared(canvas);
  const colour = palette();
  const { scale } = camera;
  pen.translate(camera.x, camera.y);
  pen.scale(scale, scale);
  pen.lineJoin = pen.lineCap = "round";
  const [left, top] = [-camera.x / scale - LEVEL_GAP, -camera.y / scale - ROW_HEIGHT];
  const right = left + canvas.clientWidth / scale + 2 * LEVEL_GAP;
  const bottom = top + canvas.clientHeight / scale + 2 * ROW_HEIGHT;

  const edges = { edge: [], failure: [], running: [] };
  const cards = [];
  for (const node of visible) {
    const { parent } = node;
    const change = state.statuses.get(node.id);
    // A result is old once a node above has started again.
    node.isOld = change?.status !== "RUNNING" && change?.serial < parent?.restart;
    node.restart = Math.max(parent?.restart ?? 0, state.starts.get(node.id)?.serial ?? 0);
    if (node.x < right && node.x + node.width > left && node.y > top && node.y < bottom) {
      cards.push(node);
    }
    if (!parent || node.x < left || parent.x > right) continue;
    const highest = node.column > 0 ? parent.top : Math.min(node.y, parent.y);
    if (highest > bottom || Math.max(node.y, parent.y) < top) continue;
    const isRunning = change?.status === "RUNNING";
    edges[isRunning ? "running" : blamed.has(node) ? "failure" : "edge"].push(node);
  }

  for (const [name, nodes] of Object.entries(edges)) {
    pen.strokeStyle = colour(name);
    // A line of one pixel or less is drawn much faster than a wider one.
    pen.lineWidth = name === "edge" ? 1 / (scale * devicePixelRatio) : Math.max(2.5, 1.5 / scale);
    pen.beginPath();
    for (const node of nodes) traceEdge(pen, node);
    pen.stroke();
  }
  for (const node of cards) {
    if (node === selected || found.has(node)) paintRing(pen, node, colour("ink"), scale, node !== selected);
    (scale < NAME_SCALE ? paintChip : paintCard)(pen, node, state.statusOf(node), colour);
  }
  if (scale < NAME_SCALE) paintLandmarks(pen, cards, scale, colour);
  else paintTexts(pen, cards, state, scale >= DETAIL_SCALE, colour);
}

/** Names the largest branches while the cards are too small for text. */
function paintLandmarks(pen, cards, scale, colour) {
  const isLandmark = (node) => node.blockHeight * scale > 50 && node.parent?.children.length !== 1;
  const taken = [];
  pen.scale(1 / scale, 1 / scale);
  pen.font = `600 11px ${FONT}`;
  pen.fillStyle = colour("ink");
  pen.strokeStyle = colour("paper");
  pen.lineWidth = 4;
  for (const node of cards.filter(isLandmark).slice(0, 200)) {
    const [name] = node.lines;
    const { width } = pen.measureText(name);
    const [x, y] = [node.x * scale, (node.y - CARD_HEIGHT / 2) * scale - 4];
    const overlaps = (other) => Math.abs(other.y - y) < 13 && other.x < x + width && x < other.x + other.width;
    if (taken.some(overlaps)) continue;
    taken.push({ x, y, width });
    pen.strokeText(name, x, y);
    pen.fillText(name, x, y);
  }
}

function traceCard(pen, node, margin) {
  const radius = (node.kind === "Condition" ? CARD_HEIGHT / 2 : 6) + margin;
  pen.beginPath();
  pen.roundRect(node.x - margin, node.y - CARD_HEIGHT / 2 - margin,
    node.width + 2 * margin, CARD_HEIGHT + 2 * margin, radius);
}

function paintRing(pen, node, colour, scale, isDashed) {
  pen.strokeStyle = colour;
  pen.lineWidth = Math.max(2, 1.5 / scale);
  pen.setLineDash(isDashed ? [2 * pen.lineWidth, 2.5 * pen.lineWidth] : []);
  traceCard(pen, node, 1.25 * pen.lineWidth);
  pen.stroke();
  pen.setLineDash([]);
}

/** From afar there is no room for signs, so the statuses also differ in lightness. */
function paintChip(pen, node, status, colour) {
  const look = LOOKS[status];
  pen.globalAlpha = (!look || status === "SUCCESS" || status === "SKIPPED" ? 0.45 : 1) * (node.isOld ? 0.6 : 1);
  pen.fillStyle = colour(look?.colour ?? "edge");
  pen.fillRect(node.x, node.y - CARD_HEIGHT / 2 + 2, node.width, CARD_HEIGHT - 4);
  pen.globalAlpha = 1;
}

function paintCard(pen, node, status, colour) {
  const look = LOOKS[status];
  const isFilled = look && !node.isOld;
  pen.fillStyle = colour(isFilled ? `${look.colour}-fill` : "panel");
  pen.strokeStyle = colour(isFilled ? look.colour : "edge");
  pen.lineWidth = 1;
  traceCard(pen, node, 0);
  pen.fill();
  pen.stroke();

  pen.save();
  pen.translate(node.x + 9, node.y - 6);
  pen.strokeStyle = colour(status === "RUNNING" ? "on-running" : look?.colour ?? "faint");
  pen.lineWidth = look ? 2 : 1.1;
  pen.stroke(SIGNS[status] ?? KIND_SIGNS[node.kind]);
  pen.restore();
}

/** One pass for each font, because changing it is slow. */
function paintTexts(pen, cards, state, withDetails, colour) {
  const write = (node, line, ink, y) => {
    pen.fillStyle = colour(state.statusOf(node) === "RUNNING" ? "on-running" : ink);
    pen.fillText(node.lines[line], node.x + TEXT_LEFT, node.y + y);
  };
  pen.font = NAME_FONT;
  for (const node of cards) write(node, 0, "ink", withDetails && node.lines[1] ? -1.5 : 4.5);
  pen.font = DETAIL_FONT;
  pen.lineWidth = 1.1;
  for (const node of cards) {
    if (withDetails) write(node, 1, "faint", 11);
    if (node.children.length) paintKnob(pen, node, colour);
  }
}

/** The handle that collapses and expands, with the number of nodes that it hides. */
function paintKnob(pen, node, colour) {
  const x = node.x + node.width;
  pen.beginPath();
  pen.arc(x, node.y, KNOB_RADIUS - 1, 0, 2 * Math.PI);
  pen.fillStyle = colour("panel");
  pen.fill();
  pen.moveTo(x - 2.5, node.y);
  pen.lineTo(x + 2.5, node.y);
  pen.fillStyle = pen.strokeStyle = colour("faint");
  if (node.isCollapsed) {
    pen.moveTo(x, node.y - 2.5);
    pen.lineTo(x, node.y + 2.5);
    pen.fillText(node.end - node.id - 1, x + KNOB_RADIUS + 3, node.y + 4);
  }
  pen.stroke();
}
