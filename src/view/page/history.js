// What has happened to one tree, and its state at any point of that.

/** Changes of these kinds are rows of the timeline. The others only give values. */
const ROW_KINDS = new Set(["start", "status", "sent", "goal", "restored", "pause", "gap", "omitted", "restart", "broken", "end"]);
/** Going back in time replays at most this many rows. */
const ROWS_PER_CHECKPOINT = 2000;

const isFailure = (change) => change.status === "FAILURE" || change.status === "FAULT";
const isStopping = (goal) => goal?.state === "canceling" || goal?.state === "replaced";

/** The latest change of each sort, by node or by key. */
class State {
  run = null;
  ending = null;
  isPaused = false;
  /** Set if the run goes on from before a restart, with whether it has yet to be resumed. */
  restored = null;
  awaitsResume = false;
  time = 0;
  /** The last ending that had a cause. It outlasts its run, or a tree that repeats would hide it. */
  badEnding = null;
  statuses = new Map();
  starts = new Map();
  successes = new Map();
  failures = new Map();
  repeats = new Map();
  sent = new Map();
  goals = new Map();
  entries = new Map();
  /** The goals that have been told to stop and have not ended, by their IDs. */
  stopping = new Map();

  copy() {
    const fields = Object.entries(this);
    const copies = fields.map(([name, field]) => [name, field instanceof Map ? new Map(field) : field]);
    return Object.assign(new State(), Object.fromEntries(copies));
  }

  apply(change) {
    switch (change.is) {
      case "start":
      case "restart":
        Object.assign(this, new State(), { run: change.is === "start" ? change : null, badEnding: this.badEnding });
        break;
      case "status":
        this.statuses.set(change.node, change);
        if (change.status === "RUNNING") this.starts.set(change.node, change);
        if (change.status === "SUCCESS") this.successes.set(change.node, change);
        if (isFailure(change)) {
          this.failures.set(change.node, change);
          this.repeats.delete(change.node);
        }
        break;
      case "again":
        this.repeats.set(change.node, change);
        break;
      case "sent":
        this.sent.set(change.node, change);
        this.goals.delete(change.node);
        break;
      case "goal":
      case "progress":
        if (isStopping(change)) this.stopping.set(change.id, change);
        else if (change.is === "goal") this.stopping.delete(change.id);
        // A goal that is still stopping may end after its leaf has sent the next.
        if (change.id === (this.sent.get(change.node) ?? change).id) this.goals.set(change.node, change);
        break;
      case "write":
        if (change.value == null) this.entries.delete(change.key);
        else this.entries.set(change.key, change);
        break;
      case "pause":
        this.isPaused = change.paused;
        this.awaitsResume &&= change.paused;
        break;
      case "restored":
        Object.assign(this, { restored: change, awaitsResume: change.waits });
        break;
      case "omitted":
        // Only the news of each leaf's last goal outlasts the rows that are left out.
        for (const [id, goal] of this.stopping) if (this.goals.get(goal.node)?.id !== id) this.stopping.delete(id);
        break;
      case "end":
        this.ending = change;
        if (change.cause != null) this.badEnding = change;
        break;
    }
    this.time = change.time;
  }

  statusOf(node) {
    return this.statuses.get(node.id)?.status ?? "IDLE";
  }

  /** The entries of these keys that have a value, by key. */
  entriesOf(keys) {
    return new Map(keys.filter((key) => this.entries.has(key)).map((key) => [key, this.entries.get(key)]));
  }
}

class History {
  latest = new State();
  /** Each is a change, with its place `at` and the `values` that changed since the row before. */
  rows = [];
  /** The rows of failures and halts. */
  incidents = [];
  /** The rows that stand for something missing. */
  gaps = [];
  /** The last news of each goal, by its ID. */
  goalEnds = new Map();
  /** The row that is being looked at, or null for the latest state. */
  cursor = null;
  /** That of the newest change, and the name of the process that it came from. */
  serial = 0;
  session = null;
  #nodes;
  #values = new Map();
  #checkpoints = [new State()];
  #seen = { at: null, state: null };

  constructor(nodes) {
    this.#nodes = nodes;
  }

  /** Takes what `History::news` of src/view/history.rs wrote. */
  receive({ earlier = [], changes }, session) {
    if (session != null && session !== this.session) {
      if (this.rows.length) this.#add({ is: "restart", time: 0 }, true);
      [this.session, this.serial] = [session, 0];
    }
    // The changes within an omitted stretch only bring the state up to date.
    let first = Infinity;
    for (const change of earlier.toReversed()) {
      if (change.is === "omitted") first = change.first;
      else change.isLeftOver = change.serial >= first;
    }
    const known = this.serial;
    for (const change of earlier.concat(changes).filter(({ serial }) => serial > known)) {
      if (change.is === "omitted") change.isPartlyKnown = change.first <= known;
      this.#add(change, ROW_KINDS.has(change.is) && !change.isLeftOver);
      this.serial = change.serial;
    }
  }

  #add(change, isRow) {
    const { latest } = this;
    change.run ??= latest.run?.run;
    change.session = this.session;
    this.#link(change, isRow);
    latest.apply(change);
    if (!isRow) {
      const slot = change.isLeftOver ? change.serial : `${change.is} ${change.key ?? change.node}`;
      this.#values.delete(slot);
      this.#values.set(slot, change);
      return;
    }
    change.values = [...this.#values.values()];
    change.at = this.rows.length;
    this.#values.clear();
    this.rows.push(change);
    if (change.incident) this.incidents.push(change);
    if (change.is === "gap" || change.is === "omitted") this.gaps.push(change);
  }

  /** Ties a change to the rows that explain it, and to the values of its moment. */
  #link(change, isRow) {
    const { latest } = this;
    if (change.is === "goal") this.goalEnds.set(change.id, change);
    if (change.is === "again") {
      const failure = latest.failures.get(change.node);
      if (failure) failure.repeat = change;
    }
    if (change.cause != null && change.is !== "again") {
      change.origin = change.cause === change.node ? change : latest.failures.get(change.cause) ?? change;
    }
    if (change.is === "status" && change.status !== "RUNNING" && isRow) {
      let node = this.#nodes[change.node];
      if (node.keys.length) change.entries = latest.entriesOf(node.keys);
      if (change.origin !== change) return;
      // What explains the failure of an Inverter is what its child read.
      while (!node.keys.length && node.kind === "Decorator" && node.children.length) [node] = node.children;
      const result = latest.statuses.get(node.id);
      change.read = (node.id !== change.node && result?.time === change.time && result.entries) || latest.entriesOf(node.keys);
    }
  }

  /** The latest failure at the cursor that the tree has not got over, or else that of an earlier run. */
  get lastFailure() {
    const { state } = this;
    if (state.ending?.cause != null) return state.ending;
    const isShown = (failure) => (failure.incident || failure.cause !== failure.node) && !this.#isAbsorbed(failure, state);
    return [...state.failures.values()].sort((a, b) => b.serial - a.serial).find(isShown) ?? state.badEnding;
  }

  #isAbsorbed(failure, state) {
    const cause = this.#nodes[failure.cause];
    const isLater = (change) => change?.serial > failure.serial;
    // A node that succeeds in every tick has no row for each time.
    const stillSucceeds = (node) => state.statusOf(node) === "SUCCESS" && failure !== this.rows[this.cursor];
    // A condition that only chose a later branch has stopped nothing.
    const wasPassedOver = (node) => cause.kind === "Condition" && !state.starts.has(node.id)
      && node.parent?.children.findLast((next) => next === node || isLater(state.starts.get(next.id))).id > node.id;
    return failure.status !== "FAULT"
      && (pathTo(this.#nodes[failure.node]).some((node) => isLater(state.successes.get(node.id)) || stillSucceeds(node))
        || pathTo(cause).some(wasPassedOver));
  }

  get position() {
    return this.cursor ?? this.rows.length - 1;
  }

  seek(position) {
    if (this.rows.length) this.cursor = clamp(position, 0, this.rows.length - 1);
  }

  /** The state at the cursor. */
  get state() {
    const { cursor, rows } = this;
    if (cursor === null) return this.latest;
    if (this.#seen.at !== cursor) {
      const nearest = Math.min(Math.floor(cursor / ROWS_PER_CHECKPOINT), this.#checkpoints.length - 1);
      const state = this.#checkpoints[nearest].copy();
      for (let at = nearest * ROWS_PER_CHECKPOINT; at <= cursor; at++) {
        if (at === this.#checkpoints.length * ROWS_PER_CHECKPOINT) this.#checkpoints.push(state.copy());
        for (const change of rows[at].values) state.apply(change);
        state.apply(rows[at]);
      }
      this.#seen = { at: cursor, state };
    }
    return this.#seen.state;
  }
}
