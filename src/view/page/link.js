// The link to the executor, which is made again whenever it breaks.
//
// The page asks for news, and asks again as soon as it has them. A stream would hold one of the six
// connections that a browser allows for a server, and a seventh tab would wait for ever.

/** The server answers within a quarter of a second, with news or without. */
const STALE_MS = 2000;
const GIVE_UP_MS = 10_000;
const RETRY_MS = 1000;

class Link {
  #heard = null;
  #trouble = "Connecting";
  /** Why the run stands still, though the node answers. */
  #standstill = null;

  /** `question` gives the query for the next request, and `onNews` takes the answer and its size. */
  async follow(question, onNews) {
    for (;;) {
      try {
        const { isOk, text } = await this.#ask(question());
        if (!isOk) throw new Error(text, { cause: "refused" });
        const news = JSON.parse(text);
        [this.#heard, this.#trouble, this.#standstill] = [Date.now(), null, news.standstill];
        onNews(news, text.length);
        if (!news.closing) continue;
        this.#trouble = "Reconnecting";
      } catch (error) {
        console.info(error);
        this.#trouble = error.cause === "refused" ? `Waiting: ${error.message}` : "Reconnecting";
      }
      await new Promise((resume) => setTimeout(resume, RETRY_MS));
    }
  }

  /** It gives up on silence, but not on an answer that is only long. */
  async #ask(query) {
    const hangUp = new AbortController();
    const watch = () => setTimeout(() => hangUp.abort(), GIVE_UP_MS);
    let watchdog = watch();
    try {
      const response = await fetch(`updates?${query}`, { signal: hangUp.signal });
      const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
      let text = "";
      for (let piece; !(piece = await reader.read()).done; text += piece.value) {
        clearTimeout(watchdog);
        watchdog = watch();
      }
      return { isOk: response.ok, text };
    } finally {
      clearTimeout(watchdog);
    }
  }

  /** Its status and words for the header, and a warning if what the page shows may be old. */
  get report() {
    if (this.#heard === null) return { status: "IDLE", words: this.#trouble };
    const silence = Date.now() - this.#heard;
    if (!this.#trouble && silence < STALE_MS) {
      if (!this.#standstill) return { status: "SUCCESS", words: "Live" };
      return { status: "FAILURE", words: "Stuck", warning: `The tree stands still: ${this.#standstill}.` };
    }
    const since = new Date(this.#heard).toLocaleTimeString();
    return {
      status: "FAILURE",
      words: this.#trouble ?? "No answer",
      warning: `Not live: the node last answered at ${since}, ${Math.round(silence / 1000)} s ago.`,
    };
  }
}
