// Builds the panels. Strings only ever become text nodes, so a tree's text cannot become markup.

const $ = (id) => document.getElementById(id);

/** Describes an element. Children that are false, null or undefined are left out. */
function h(tag, attributes, ...children) {
  const kept = children.flat().filter((child) => child !== false && child != null);
  return { tag, attributes, children: kept };
}

/** Changes `parent` in place, so that clicks, selections and open folds survive an update. */
function render(parent, ...children) {
  const wanted = h("", {}, ...children).children;
  wanted.forEach((child, index) => {
    let element = parent.childNodes[index];
    if (element?.localName !== child.tag || !element) {
      const made = create(child.tag);
      if (element) element.replaceWith(made);
      else parent.append(made);
      element = made;
    }
    if (child.tag) update(element, child);
    else if (element.data !== String(child)) element.data = child;
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

function create(tag) {
  if (!tag) return document.createTextNode("");
  const isDrawing = tag === "svg" || tag === "path";
  return isDrawing
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
}

function update(element, { attributes: { onclick = null, ...attributes }, children }) {
  element.onclick = onclick;
  for (const name of element.getAttributeNames()) {
    if (attributes[name] == null) element.removeAttribute(name);
  }
  for (const [name, value] of Object.entries(attributes)) {
    if (value != null && element.getAttribute(name) !== value) element.setAttribute(name, value);
  }
  render(element, children);
}

/** Gives a canvas one pixel for each of the screen's, and returns its cleared context. */
function cleared(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight]
    .map((size) => Math.round(size * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = canvas.getContext("2d");
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, width, height);
  return pen;
}

/** The style sheet's colours, for the canvases. */
function palette() {
  const style = getComputedStyle(document.body);
  const known = {};
  return (name) => (known[name] ??= style.getPropertyValue(`--${name}`));
}

/** Each status's colour, and its sign as a stroked path in a box of 12 by 12. */
const LOOKS = {
  RUNNING: { colour: "running", sign: "M3.5 2.5l6 3.5-6 3.5zM5 5v2" },
  SUCCESS: { colour: "success", sign: "M2 6.5l3 3 5-6.5" },
  FAILURE: { colour: "failure", sign: "M2.5 2.5l7 7m0-7l-7 7" },
  HALTED: { colour: "halted", sign: "M3 3h6v6H3zM5 5h2v2H5z" },
  FAULT: { colour: "failure", sign: "M6 1.5v5m0 3.5v.5" },
  SKIPPED: { colour: "skipped", sign: "M2 3l3.5 3L2 9m4.5-6L10 6 6.5 9" },
  PAUSED: { colour: "halted", sign: "M4 2.5v7m4-7v7" },
};

function badge(status) {
  const sign = LOOKS[status]?.sign ?? "M3 6h6";
  return h("span", { class: `status ${status}` },
    h("svg", { viewBox: "0 0 12 12" }, h("path", { d: sign })), status);
}

const seconds = (time) => `${time.toFixed(3)} s`;
const number = (value) => value.toLocaleString("en");
const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
const oneLine = (text) => text.replace(/\r?\n/g, "↵");
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
