// The recent transitions: a strip with one mark for each, and the rows around the cursor.

const ROWS_SHOWN = 6;
let firstRowShown = 0;

function showTimeline(history, nodes) {
  const { rows, position } = history;
  Object.assign($("scrub"), { max: Math.max(0, rows.length - 1), value: position });
  $("latest").ariaPressed = history.cursor === null;
  firstRowShown = clamp(firstRowShown, position - ROWS_SHOWN + 1, position);
  firstRowShown = clamp(firstRowShown, 0, rows.length - ROWS_SHOWN);
  const shown = rows.slice(firstRowShown, firstRowShown + ROWS_SHOWN);
  render($("transitions"), shown.map((row, offset) => {
    const at = firstRowShown + offset;
    const place = at > position ? "later" : at === history.cursor ? "current" : "";
    const [status, subject, detail] = describe(row, nodes);
    const onclick = () => {
      seek(history.rows.indexOf(row));
      if (row.node != null) select(nodes[row.node], true);
    };
    return h("div", { class: `row ${place}`, onclick },
      h("time", {}, seconds(row.time)), badge(status), h("span", {}, subject),
      h("span", { class: "faint", title: detail }, detail));
  }));
  paintMarks(rows);
}

function describe(row, nodes) {
  const blame = row.cause != null && row.cause !== row.node ? nodes[row.cause].name : null;
  const why = [blame, row.reason].filter(Boolean).join(": ");
  switch (row.is) {
    case "start":
      return ["START", `Run ${row.run}`, new Date(row.unix_ms).toLocaleString()];
    case "pause":
      return row.paused ? ["PAUSED", "The run is paused", ""] : ["RUNNING", "The run goes on", ""];
    case "gap":
      return ["GAP", "Events were lost", "They came too fast to keep. The state is right again from here."];
    case "end":
      return [row.status, "The run ended", why];
    default:
      return [row.status, nodes[row.node].name, why || callsAbove(nodes[row.node].parent)];
  }
}

/** Where marks share a pixel, the tallest shows, so a failure is never hidden. */
function paintMarks(rows) {
  const canvas = $("marks");
  const [pen, colour] = [cleared(canvas), palette()];
  const { clientWidth: width, clientHeight: height } = canvas;
  const heightOf = (row) =>
    (row.is !== "status" ? 24 : isSetback(row) ? 20 : { HALTED: 14, FAILURE: 10, RUNNING: 9 }[row.status] ?? 6);
  const tallest = new Map();
  rows.forEach((row, at) => {
    const x = Math.round((at / Math.max(1, rows.length - 1)) * (width - 4));
    if (!tallest.has(x) || heightOf(row) > heightOf(tallest.get(x))) tallest.set(x, row);
  });
  const markWidth = clamp(Math.floor(width / rows.length) - 1, 1, 4);
  for (const [x, row] of tallest) {
    pen.fillStyle = colour(LOOKS[row.status]?.colour ?? "edge");
    pen.fillRect(x, (height - heightOf(row)) / 2, markWidth, heightOf(row));
  }
}
