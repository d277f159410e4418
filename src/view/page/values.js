// Values as src/record/bounded_json.rs writes them. Messages and lists unfold.

/** The values that the user has folded or unfolded, by path. */
const folds = new Map();

function valueView(name, value, path, openLevels = 0, key = null) {
  const heading = [
    name != null && h("span", { class: "name" }, name),
    key != null && h("span", { class: "key" }, key),
  ];
  const isList = Array.isArray(value);
  if (!isCompound(value)) return h("div", { class: "value" }, heading, scalarView(value));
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
/** JSON cannot hold these numbers, so they come as texts. */
const isNumberAsText = (text) => /^(NaN|-?inf|-?\d{16,20})$/.test(text) && !Number.isSafeInteger(Number(text));

/** A text has quotes, which tell "1" from 1 and show where its spaces end. */
function scalar(value) {
  return typeof value === "string" && !isCut(value) && !isNumberAsText(value) ? `"${value}"` : String(value);
}

function scalarView(value) {
  const cut = typeof value === "string" && /… \d+ more( bytes)?$/.exec(value);
  if (!cut) return scalar(value);
  return h("span", {}, cut.index > 0 && scalar(value.slice(0, cut.index)), h("mark", {}, `${cut[0]} not kept`));
}

function summaryOf(value) {
  if (!Array.isArray(value)) return value.__type ?? count(Object.keys(value).length, "field");
  if (isCut(value.at(-1))) {
    return `${count(value.length - 1 + parseInt(value.at(-1).slice(2)), "item")}, ${value.length - 1} kept`;
  }
  const isShort = value.length <= 8 && !value.some(isCompound);
  return isShort ? `[${value.map(scalar).join(", ")}]` : count(value.length, "item");
}

/** Names and values on one line, such as `battery = 12, docked = false`. */
function inBrief(pairs) {
  const cut = (text) => (text.length > 80 ? `${text.slice(0, 80)}…` : text);
  return pairs.map(([name, value]) => `${name} = ${cut(isCompound(value) ? summaryOf(value) : scalar(value))}`).join(", ");
}

const pairsOf = (entries) => [...entries.values()].map(({ name, value }) => [name, value]);
const readBy = ({ read }) => (Object.keys(read).length ? `, with ${inBrief(Object.entries(read))}` : "");
