// Fetches something from the server when a view reads it, and again once an event has outdated it.

import { getList, signIn } from "./api.js";
import { redraw } from "./screen.js";

const LEAST_REST_MS = 250;
const RETRY_MS = 3000;

let hasLoadedAny = false; // until then, the page has nothing that going to the sign-in form would take away

export class Resource {
  /** The last value that arrived. Reading it fetches nothing. */
  last;
  error;
  #load;
  #isStale = true;
  #isBusy = false;
  #turn = Promise.resolve();

  constructor(load) {
    this.#load = load;
  }

  /** Gives the value, which is undefined until it has arrived. */
  get value() {
    if (this.#isStale && !this.#isBusy) this.#refresh();
    return this.last;
  }

  expire() {
    this.#isStale = true;
    redraw();
  }

  /** Runs loads one after another, so that a slow answer can't replace a newer one. */
  update(load) {
    return (this.#turn = this.#turn.then(async () => {
      try {
        [this.last, this.error] = [await load(this.last), undefined];
        hasLoadedAny = true;
      } catch (error) {
        this.error = error;
        if (error.status === 401 && !hasLoadedAny) signIn();
        this.#isStale ||= error.mayPass;
      }
      redraw();
    }));
  }

  async #refresh() {
    [this.#isStale, this.#isBusy] = [false, true];
    const began = performance.now();
    await this.update(this.#load);
    // The slower the server, the more seldom it is asked: it has the building to do.
    const rest = this.error ? RETRY_MS : Math.min(RETRY_MS, LEAST_REST_MS + performance.now() - began);
    await new Promise((wake) => setTimeout(wake, rest));
    this.#isBusy = false;
    if (this.#isStale) redraw();
  }
}

/** Holds the start of a list, as `{items, cursor}`. There is a cursor if there are more. */
export class List extends Resource {
  #path;
  #step;

  constructor(path, step = Infinity) {
    super((last) => getList(path, Math.max(step, last?.items.length ?? 0)));
    [this.#path, this.#step] = [path, step];
  }

  extend() {
    this.update(async (last) => {
      if (!last.cursor) return last;
      const { items, cursor } = await getList(this.#path, this.#step, last.cursor);
      return { items: [...last.items, ...items], cursor };
    });
  }
}
