// The transitions: a strip with one mark for each, the rows around the cursor, and the way from one
// failure or halt to the next.

const ROWS_SHOWN = 6;
let firstRowShown = 0;

/** The failures and halts of the chosen kind whose node or reason has the words searched for. */
function chosenIncidents({ incidents }, nodes, query) {
  const kind = $("kind").value;
  const isOfKind = (row) => kind === "both" || isFailure(row) === (kind === "failures");
  const isFound = (row) => [row.cause, row.node, row.guard?.node].some((id) => nodes[id]?.isFound)
    || row.reason?.toLowerCase().includes(query);
  return incidents.filter((row) => isOfKind(row) && (!query || isFound(row)));
}

function showTimeline(history, nodes, query) {
  const { rows, position, cursor } = history;
  Object.assign($("scrub"), { max: Math.max(0, rows.length - 1), value: position });
  $("scrub").ariaValueText = rows[position] && `${seconds(rows[position].time)} ${describe(rows[position], nodes).join(" ")}`;
  $("latest").ariaPressed = cursor === null;

  const incidents = chosenIncidents(history, nodes, query);
  const passed = incidents.findLastIndex((row) => row.at <= position);
  const place = incidents[passed]?.at === cursor ? `${number(passed + 1)} of ` : "";
  render($("count"), `${place}${number(incidents.length)}${query ? " found" : ""}`);

  const isListed = $("list").ariaPressed === "true";
  const [list, current] = isListed ? [incidents, passed] : [rows, position];
  firstRowShown = clamp(firstRowShown, current - ROWS_SHOWN + 1, current);
  firstRowShown = clamp(firstRowShown, 0, list.length - ROWS_SHOWN);
  const hasRuns = rows.at(-1)?.run !== rows[0]?.run;
  render($("transitions"), list.slice(firstRowShown, firstRowShown + ROWS_SHOWN).map((row) => {
    const when = row.at > position ? "later" : row.at === cursor ? "current" : "";
    const [status, subject, detail] = describe(row, nodes);
    return h("button", { class: `row ${when}`, onclick: () => visit(nodes[row.node], row) },
      h("time", {}, hasRuns && row.run && `#${row.run} `, seconds(row.time)), badge(status),
      h("span", {}, oneLine(subject)), h("span", { class: "faint", title: detail }, oneLine(detail)));
  }), isListed && !list.length && h("p", { class: "faint none" }, "There are none."));
  paintMarks(rows);
}

/** A row's status, subject and detail. */
function describe(row, nodes) {
  const blame = row.cause != null && row.cause !== row.node ? nodes[row.cause].title : null;
  const why = [blame, row.reason].filter(Boolean).join(": ");
  switch (row.is) {
    case "start":
      return ["START", `Run ${row.run}`, new Date(row.unix_ms).toLocaleString()];
    case "restart":
      return ["RESTART", "The node was restarted", "What it did between the rows above and its end is not known."];
    case "restored":
      return ["KEPT", "The run was restored", `as it was on ${new Date(row.saved_unix_ms).toLocaleString()}`];
    case "pause":
      return row.paused ? ["PAUSED", "The run is paused", ""] : ["RUNNING", "The run goes on", ""];
    case "gap":
      return ["GAP", "Events were lost", `${count(row.lost, "event")} came too fast to keep. The state is right again from here.`];
    case "omitted":
      return ["GAP", "Rows were left out", `${row.isPartlyKnown ? "Some of " : ""}${omission([row])}.`];
    case "broken":
      return ["RULE", "A rule is broken", row.words];
    case "end":
      return [row.status, "The run ended", why];
    case "sent":
    case "goal":
      if (row.state === "waiting") return ["WAITING", nodes[row.node].title, row.feedback ?? ""];
      return ["GOAL", nodes[row.node].title, row.state];
  }
  const node = nodes[row.node];
  const guard = row.guard && `by ${nodes[row.guard.node].title}${readBy(row.guard)}`;
  const times = row.repeat && `${number(row.repeat.times)} times, until ${seconds(row.repeat.time)}`;
  return [row.status, node.title, [times, why, guard, callsAbove(node.parent)].filter(Boolean).join(" · ")];
}

/** What these stretches of omitted rows held. */
function omission(stretches) {
  const total = (part) => stretches.reduce((sum, stretch) => sum + stretch[part], 0);
  const [{ from, from_run }, { time, run }] = [stretches[0], stretches.at(-1)];
  const at = (moment, itsRun) => seconds(moment) + (from_run === run ? "" : ` of run ${itsRun}`);
  return `${count(total("rows"), "row")} between ${at(from, from_run)} and ${at(time, run)}, `
    + `with ${count(total("failures"), "failure")} and ${count(total("halts"), "halt")}`;
}

/** A sentence for each kind of hole in the timeline. */
function gapNotices({ gaps }) {
  const omitted = gaps.filter((gap) => gap.is === "omitted");
  const lost = gaps.reduce((sum, gap) => sum + (gap.lost ?? 0), 0);
  const bound = omitted.some((gap) => gap.isPartlyKnown) ? "up to " : "";
  return [
    omitted.length > 0 && `Left out to save room: ${bound}${omission(omitted)}.`,
    lost > 0 && `${count(lost, "event")} came too fast to keep. GAP rows show where.`,
  ];
}

/** Where marks share a pixel, the tallest shows, so a failure is never hidden. */
function paintMarks(rows) {
  const canvas = $("marks");
  const [pen, colour] = [cleared(canvas), palette()];
  const { clientWidth: width, clientHeight: height } = canvas;
  const heightOf = (row) => (row.incident ? (isFailure(row) ? 24 : 20)
    : row.node == null ? 16 : { HALTED: 12, FAILURE: 10, RUNNING: 9 }[row.status] ?? 6);
  const tallest = [];
  for (const row of rows) {
    const x = Math.round((row.at / Math.max(1, rows.length - 1)) * (width - 4));
    row.height ??= heightOf(row);
    if (!(tallest[x]?.height >= row.height)) tallest[x] = row;
  }
  const markWidth = clamp(Math.floor(width / rows.length) - 1, 1, 4);
  tallest.forEach((row, x) => {
    pen.fillStyle = colour(LOOKS[row.status]?.colour ?? "edge");
    pen.fillRect(x, (height - row.height) / 2, markWidth, row.height);
  });
}
