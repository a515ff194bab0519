// Reads server-sent events. EventSource would not do: it drops events whose names it wasn't given, hides the heartbeat
// that shows a connection to be alive, and gives up for good at a proxy's 502.

import { request } from "./api.js";
import { redraw } from "./screen.js";

const SILENCE_MS = 60_000; // more than two heartbeats
const RETRY_MS = { first: 500, most: 5000 };
// A browser has six connections to a server for all its tabs together, so a hidden tab only looks in now and then.
const HIDDEN = { stayMs: 1000, awayMs: 15_000 };

export class Stream {
  /** "connecting", "live", "lost" or "signed-out" */
  state = "connecting";
  #path;
  #after;
  #listener;
  #signal;

  /** `listener.connected()` is called at each connection, `listener.heard({id, name, data})` once for each event. */
  constructor(path, listener, signal) {
    [this.#path, this.#listener, this.#signal] = [path, listener, signal];
  }

  async follow(after) {
    this.#after = after;
    let delay = RETRY_MS.first;
    while (!this.#signal.aborted) {
      try {
        await this.#listen();
        delay = document.hidden ? HIDDEN.awayMs : 0;
      } catch (error) {
        delay = this.state === "live" ? RETRY_MS.first : Math.min(2 * delay || RETRY_MS.first, RETRY_MS.most);
        this.#become(error.status === 401 ? "signed-out" : "lost");
      }
      await pause(delay);
    }
  }

  /** Listens until this side hangs up, and throws if the connection is lost. */
  async #listen() {
    const connection = new AbortController();
    const { signal } = connection;
    const leave = () => connection.abort("left");
    let silence;
    const expectMore = () => {
      clearTimeout(silence);
      silence = setTimeout(() => connection.abort(), SILENCE_MS);
    };
    this.#signal.addEventListener("abort", leave, { signal });
    document.addEventListener("visibilitychange", leave, { signal });
    try {
      expectMore();
      const response = await request(this.#path, this.#after === undefined ? {} : { after: this.#after }, { signal });
      if (document.hidden) setTimeout(leave, HIDDEN.stayMs);
      this.#become("live");
      this.#listener.connected();
      for await (const frame of frames(response.body)) {
        expectMore();
        this.#take(frame);
      }
      throw new Error("the server hung up");
    } catch (error) {
      if (signal.reason !== "left") throw error;
    } finally {
      clearTimeout(silence);
      connection.abort();
    }
  }

  #take(frame) {
    const { id, event: name, data } = Object.fromEntries(frame.split(/\r?\n/).map((line) => line.split(/: ?(.*)/s)));
    if (id && this.#after !== undefined) this.#after = Number(id);
    if (data) this.#listener.heard({ id: Number(id), name, data: JSON.parse(data) });
  }

  #become(state) {
    this.state = state;
    redraw();
  }
}

/** Yields only whole frames: one that is cut off comes again with the next connection. */
async function* frames(body) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const parts = (unfinished + read.value).split(/\r?\n\r?\n/);
    unfinished = parts.pop();
    yield* parts;
  }
}

function pause(milliseconds) {
  return new Promise((resolve) => {
    const wake = () => {
      document.removeEventListener("visibilitychange", wake);
      resolve();
    };
    document.addEventListener("visibilitychange", wake);
    setTimeout(wake, milliseconds);
  });
}
