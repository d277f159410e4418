// What has happened to one tree, and its state at any point of that.

/** Changes of these kinds are rows of the timeline. The others only give values. */
const ROW_KINDS = new Set(["start", "status", "pause", "gap", "end"]);
const isFailure = (change) => change.status === "FAILURE" || change.status === "FAULT";
/** A condition's FAILURE is only an answer, until it makes the node above it fail. */
const isSetback = (change) => isFailure(change) && !(change.isOfCondition && change.status === "FAILURE");

/** The latest change of each sort, by node or by key. */
class State {
  run = null;
  ending = null;
  isPaused = false;
  time = 0;
  lastFailure = null;
  statuses = new Map();
  starts = new Map();
  failures = new Map();
  goals = new Map();
  entries = new Map();

  copy() {
    const fields = Object.entries(this);
    const copies = fields.map(([name, field]) => [name, field instanceof Map ? new Map(field) : field]);
    return Object.assign(new State(), Object.fromEntries(copies));
  }

  apply(change) {
    switch (change.is) {
      case "start":
        Object.assign(this, new State(), { run: change });
        break;
      case "status":
        this.statuses.set(change.node, change);
        if (change.status === "RUNNING") this.starts.set(change.node, change);
        if (isFailure(change)) this.failures.set(change.node, change);
        if (isSetback(change)) this.lastFailure = change;
        break;
      case "again":
        this.failures.set(change.node, change);
        if (this.lastFailure?.node === change.node) this.lastFailure = change;
        break;
      case "goal":
        this.goals.set(change.node, change);
        break;
      case "write":
        if (change.value == null) this.entries.delete(change.key);
        else this.entries.set(change.key, change);
        break;
      case "pause":
        this.isPaused = change.paused;
        break;
      case "end":
        this.ending = change;
        if (change.cause != null) this.lastFailure = change;
        break;
    }
    this.time = change.time;
  }

  statusOf(node) {
    return this.statuses.get(node.id)?.status ?? "IDLE";
  }
}

class History {
  /** Before the first row. */
  #base = new State();
  latest = new State();
  /** Each is a change, with the `values` that changed since the row before. */
  rows = [];
  #values = new Map();
  #size = 0;
  /** The row that is being looked at, or null for the latest state. */
  cursor = null;
  #seen = { row: null, state: null };

  constructor(earlier) {
    for (const change of earlier) this.#base.apply(change);
    this.latest = this.#base.copy();
  }

  add(change) {
    this.latest.apply(change);
    if (ROW_KINDS.has(change.is)) {
      change.values = [...this.#values.values()];
      this.#values.clear();
      this.#size += 1 + change.values.length;
      this.rows.push(change);
    } else {
      const slot = `${change.is} ${change.key ?? change.node}`;
      this.#values.delete(slot);
      this.#values.set(slot, change);
    }
  }

  /** Forgets the oldest rows. It keeps more while someone is looking back. */
  trim() {
    const limit = this.cursor === null ? 20_000 : 100_000;
    let count = 0;
    while (this.#size > limit && count < this.rows.length - 1) {
      const row = this.rows[count++];
      replay(row, this.#base);
      this.#size -= 1 + row.values.length;
    }
    this.rows.splice(0, count);
    if (this.cursor !== null) this.cursor = Math.max(0, this.cursor - count);
  }

  get position() {
    return this.cursor ?? this.rows.length - 1;
  }

  seek(position) {
    if (this.rows.length) this.cursor = clamp(position, 0, this.rows.length - 1);
  }

  /** The state at the cursor. */
  get state() {
    if (this.cursor === null) return this.latest;
    const row = this.rows[this.cursor];
    if (this.#seen.row !== row) {
      this.#seen = { row, state: this.#base.copy() };
      for (let at = 0; at <= this.cursor; at++) replay(this.rows[at], this.#seen.state);
    }
    return this.#seen.state;
  }
}

function replay(row, state) {
  for (const change of row.values) state.apply(change);
  state.apply(row);
}
