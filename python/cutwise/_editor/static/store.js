// What the editor shows, and its requests to Python, which go one at a time.

// A refit that takes less than this, in seconds, follows every move of a drag.
const QUICK_REFIT = 0.12;
// A slower one waits until the pointer has rested this long, in milliseconds.
const REST = 350;
// After these, every bin and cut still has the number that a waiting gesture knows it by.
const KEEPS_NUMBERS = new Set(["rename", "words", "move"]);

export class Store {
  /** `send` takes a request, and promises its reply. `onchange` draws. */
  constructor(send, onchange) {
    this.send = send;
    this.onchange = onchange;
    this.state = null;
    this.focus = { columns: null, scale: null, search: "", output: 0 };
    // While a cut is on the move: the gesture, and the state that it would bring.
    this.gesture = null;
    this.preview = null;
    this.selected = new Set();
    this.error = null;
    this.file = {};
    this.isCodeShown = false;
    this.nWaiting = 0;
    this.numbering = 0;
    this.queue = Promise.resolve();
  }

  get shown() {
    return this.preview ?? this.state;
  }

  enqueue(task) {
    this.nWaiting += 1;
    this.onchange({ onlyBusy: true });
    this.queue = this.queue
      .then(task)
      .catch((error) => {
        this.error = error.message;
        this.preview = null;
      })
      .then(() => {
        this.nWaiting -= 1;
        this.onchange();
      });
    return this.queue;
  }

  async ask(type, gesture) {
    const { focus, state } = this;
    const reply = await this.send({ type, focus, gesture, revision: state?.revision });
    if ("saved" in reply || "unsaved" in reply) this.file = reply;
    return reply;
  }

  take(reply) {
    this.error = reply.error ?? null;
    this.preview = null;
    if (!reply.state) return;
    const { columns } = reply.state.view;
    if (JSON.stringify(columns) !== JSON.stringify(this.focus.columns)) {
      this.focus = { ...this.focus, columns, scale: null, search: "" };
    }
    this.state = reply.state;
  }

  renumber() {
    this.numbering += 1;
    this.selected.clear();
  }

  look(changes = {}) {
    this.stopMoving();
    return this.enqueue(async () => {
      this.focus = { ...this.focus, ...changes };
      if (changes.columns) this.renumber();
      this.take(await this.ask("view"));
    });
  }

  edit(gesture) {
    const { numbering } = this;
    this.stopMoving();
    return this.enqueue(async () => {
      if (numbering !== this.numbering) throw new Error("The bins had just changed. Try again.");
      const reply = await this.ask("edit", gesture);
      if (reply.state && !KEEPS_NUMBERS.has(gesture.action)) this.renumber();
      this.take(reply);
    });
  }

  /** The type is "undo" or "redo". */
  travel(type) {
    this.stopMoving();
    return this.enqueue(async () => {
      this.renumber();
      this.take(await this.ask(type));
    });
  }

  finish() {
    return this.enqueue(async () => {
      this.file = await this.send({ type: "finish" });
    });
  }

  /** Shows what a move would bring. Moves that come faster than their replies are skipped. */
  propose(gesture) {
    this.gesture = gesture;
    clearTimeout(this.timer);
    const isQuick = (this.shown.refit_seconds ?? Infinity) < QUICK_REFIT;
    this.show(gesture, isQuick ? "try" : "count");
    if (!isQuick) this.timer = setTimeout(() => this.show(gesture, "try"), REST);
  }

  show(gesture, type) {
    if (this.isProposing) {
      this.nextProposal = [gesture, type];
      return;
    }
    this.isProposing = true;
    this.enqueue(async () => {
      try {
        if (!this.gesture) return;
        const reply = await this.ask(type, gesture);
        if (!this.gesture) return;
        if (reply.error) this.take(reply);
        else this.preview = reply.state ?? this.withCounts(reply.counts);
      } finally {
        const next = this.nextProposal;
        this.isProposing = false;
        this.nextProposal = null;
        if (next && this.gesture) this.show(...next);
      }
    });
  }

  /** The terms and the scores are those of the last refit, and are shown as stale. */
  withCounts({ bins, measures }) {
    const { view } = this.shown;
    const withTerms = bins.map((bin, code) => ({ ...bin, term: view.bins[code].term }));
    return { ...this.shown, isStale: true, view: { ...view, bins: withTerms, measures } };
  }

  stopMoving() {
    clearTimeout(this.timer);
    this.gesture = null;
  }

  cancel() {
    this.stopMoving();
    this.enqueue(() => {
      this.preview = null;
    });
  }
}
