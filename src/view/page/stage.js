// The tree's canvas: what is in view, and the pointer's gestures.

class Stage {
  camera = { x: 0, y: 0, scale: 1 };
  nodes = [];
  layout = { visible: [], width: 1, height: 1 };
  /** Until the user moves the view, it adapts to the window. */
  #isFitted = true;
  #pointers = new Map();
  #travel = 0;

  constructor(canvas, { onChange, onSelect, onPan }) {
    Object.assign(this, { canvas, onChange, onSelect, onPan });
    new ResizeObserver(() => (this.#isFitted ? this.fit() : onChange())).observe(canvas);
    canvas.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.#pointers.set(event.pointerId, pointOf(event));
      this.#travel = 0;
    };
    canvas.onpointermove = (event) => this.#move(event);
    canvas.onpointerup = canvas.onpointercancel = (event) => this.#pointers.delete(event.pointerId);
    canvas.onclick = (event) => {
      if (this.#travel > 4) return;
      const { node, isKnob } = this.#hit(pointOf(event));
      if (isKnob) this.toggle(node);
      else onSelect(node);
    };
    canvas.ondblclick = (event) => {
      const { node, isKnob } = this.#hit(pointOf(event));
      if (node && !isKnob) this.reveal(node, { closely: true });
    };
  }

  /** The part of the canvas that no button covers. */
  get #room() {
    const { clientWidth, clientHeight } = this.canvas;
    return { x: 16, y: 44, width: Math.max(1, clientWidth - 32), height: Math.max(1, clientHeight - 54) };
  }

  show(nodes, keepsView) {
    this.nodes = nodes;
    label(nodes);
    if (keepsView && !this.#isFitted) this.#arrange();
    else this.fit();
  }

  #arrange() {
    if (this.nodes.length) this.layout = layOut(this.nodes, this.#room);
    this.onChange();
  }

  fit() {
    this.#arrange();
    const [room, { width, height }] = [this.#room, this.layout];
    const scale = Math.min(1.2, room.width / width, room.height / height);
    const x = room.x + (room.width - width * scale) / 2;
    this.camera = { scale, x, y: room.y + (room.height - height * scale) / 2 };
    this.#isFitted = true;
  }

  zoom(factor, [x, y] = [this.canvas.clientWidth / 2, this.canvas.clientHeight / 2]) {
    const { camera } = this;
    const smallest = Math.min(0.2, this.#room.height / this.layout.height / 2, camera.scale);
    const change = clamp(camera.scale * factor, smallest, 3) / camera.scale;
    camera.scale *= change;
    this.pan((x - camera.x) * (1 - change), (y - camera.y) * (1 - change));
  }

  pan(x, y) {
    this.camera.x += x;
    this.camera.y += y;
    this.#isFitted = false;
    this.onChange();
  }

  /** Collapses or expands a node, which stays where it is on the screen. */
  toggle(node) {
    const { x, y } = node;
    node.isCollapsed = !node.isCollapsed;
    this.#arrange();
    this.pan((x - node.x) * this.camera.scale, (y - node.y) * this.camera.scale);
  }

  /** Collapses the calls of subtrees or, in a tree that has none, the root's children. */
  collapseAll() {
    const calls = this.nodes.filter((node) => node.kind === "SubTree");
    for (const node of calls.length ? calls : this.nodes[0]?.children ?? []) {
      node.isCollapsed = node.children.length > 0;
    }
    this.fit();
  }

  expandAll() {
    for (const node of this.nodes) node.isCollapsed = false;
    this.fit();
  }

  /** Brings a node into view, at a legible size. */
  reveal(node, { closely = false } = {}) {
    const hiding = pathTo(node).filter((above) => above !== node && above.isCollapsed);
    for (const above of hiding) above.isCollapsed = false;
    if (hiding.length) this.#arrange();
    const [{ camera }, room] = [this, this.#room];
    const isTooSmall = camera.scale < (closely ? 1 : 0.5);
    if (isTooSmall) camera.scale = closely ? 1 : 0.8;
    const x = camera.x + (node.x + node.width / 2) * camera.scale - room.x - room.width / 2;
    const y = camera.y + node.y * camera.scale - room.y - room.height / 2;
    const isOutside = 2 * Math.abs(x) > room.width - node.width * camera.scale + 1
      || 2 * Math.abs(y) > room.height - CARD_HEIGHT * camera.scale + 1;
    if (isTooSmall || isOutside) this.pan(-x, -y);
  }

  #hit([screenX, screenY]) {
    const { camera } = this;
    const [x, y] = [(screenX - camera.x) / camera.scale, (screenY - camera.y) / camera.scale];
    const node = this.layout.visible.find((card) => Math.abs(y - card.y) <= ROW_HEIGHT / 2
      && x >= card.x && x <= card.x + card.width + KNOB_RADIUS + 2);
    return { node, isKnob: node?.children.length > 0 && x >= node.x + node.width - KNOB_RADIUS - 2 };
  }

  #wheel(event) {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    // A pinch on a touchpad arrives as small steps with the Control key.
    this.zoom(Math.exp(-clamp(pixels * (event.ctrlKey ? 0.01 : 0.002), -0.4, 0.4)), pointOf(event));
  }

  #move(event) {
    const [from, to] = [this.#pointers.get(event.pointerId), pointOf(event)];
    if (!from) {
      const { node } = this.#hit(to);
      this.canvas.style.cursor = node ? "pointer" : "";
      this.canvas.title = node?.title ?? "";
      return;
    }
    const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
    const other = [...this.#pointers.values()].find((point) => point !== from);
    this.#travel += distance(from, to);
    this.#pointers.set(event.pointerId, to);
    if (this.#travel <= 4) return;
    if (other) this.zoom(distance(to, other) / (distance(from, other) || 1), other);
    else this.pan(to[0] - from[0], to[1] - from[1]);
    this.onPan();
  }
}

const pointOf = (event) => [event.offsetX, event.offsetY];
