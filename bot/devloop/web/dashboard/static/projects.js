// Keeps the list of projects current. It is fetched whole at each connection, and after that only those with news.

import { get, getList } from "./lib/api.js";
import { Draft } from "./lib/draft.js";
import { Resource } from "./lib/resource.js";
import { Stream } from "./lib/stream.js";

export class Projects {
  /** Newest first. */
  list = new Resource((last) => this.#load(last));
  draft = new Draft("requirement");
  repositories = new Resource(async () => (await getList("repositories", Infinity)).items);
  filter = "";
  /** The ids of those to fetch again. Undefined if that is not known. */
  #changed;

  constructor(signal) {
    this.stream = new Stream("stream", this, signal);
    this.stream.follow();
  }

  connected() {
    this.#changed = undefined;
    this.draft.reconnected();
    this.list.expire();
  }

  heard({ data }) {
    this.#changed?.add(data.project_id);
    this.list.expire();
  }

  async #load(last) {
    const changed = this.#changed && [...this.#changed];
    this.#changed = new Set();
    const isKnown = (id) => last.some((project) => project.id === id);
    if (changed?.every(isKnown)) {
      const fresh = await Promise.all(changed.map((id) => get(`projects/${id}`))).catch(() => null);
      if (fresh) return last.map((project) => fresh.find(({ id }) => id === project.id) ?? project);
    }
    try {
      return (await getList("projects", Infinity)).items;
    } catch (error) {
      this.#changed = undefined;
      throw error;
    }
  }
}
