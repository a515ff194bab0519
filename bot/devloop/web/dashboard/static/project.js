// Keeps one project current. Its state is always the server's: an event only says which part to fetch again.

import { get, getList, post, postOnce, request } from "./lib/api.js";
import { Draft } from "./lib/draft.js";
import { List, Resource } from "./lib/resource.js";
import { announce, redraw } from "./lib/screen.js";
import { keepAcrossReloads } from "./lib/session.js";
import { Stream } from "./lib/stream.js";
import { agentKey } from "./lib/words.js";

const EVENTS_KEPT = 1000;
const OUTPUT_KEPT = 40_000;
const LOOK_AGAIN_MS = 3000;

// By the last part of a list's address: the events that outdate it, and how many items are fetched at a time.
const LISTS = {
  units: [/^(unit|sdd)\./, Infinity],
  runs: [/^(unit|integration|triage)\.result/, 10],
  bugs: [/^bug\./, Infinity],
  timeline: [/^(?!agent\.stream|project\.usage)/, 100],
  changelog: [/^(prd|sdd)\./, Infinity],
  documents: [/^(prd|sdd)\./, Infinity],
  versions: [/^(project\.shipped|git\.tagged)/, Infinity],
  calls: [/^agent\.(done|error|paused)|^project\.usage/, 30],
  notices: [/^notice/, 30],
  messages: [/^message\./, 30],
};

/** Says whether a change waits for a fetch or a push, whose end no event tells of. */
function awaitsRepository({ change, status, origin }) {
  if (!change) return false;
  const isDelivered = change.is_merged || (change.branch && (change.pull_request_url || origin.kind !== "github"));
  return Boolean(change.outage) || (status === "shipped" && !isDelivered);
}

export class Project {
  /** The latest, oldest first. */
  events = [];
  /** By agent, what its last call has said. */
  output = new Map();
  /** Agents whose panel the reader has touched. It stays when the call ends. */
  held = new Set();
  /** Of the last button that was pressed: `{isSending}`, `{error}` or its messages' `{ids}`. */
  command = {};
  /** The command that waits for a yes, as `{name, seen}`. */
  confirming;
  /** The command whose text is being written, as `{name, arguments, title}`. */
  writing;
  /** Requests of a transcript that are shown with the parts that were sent before. */
  wholeRequests = new Set();
  #notes = new Map();
  #lists = new Map();
  #resources = new Map();
  #heard = 0;
  #path;
  #lookAgain;
  /** The event that the page was current to when it was opened. Those before it are no news. */
  #shownUpTo;

  constructor(id, signal) {
    this.id = id;
    this.#path = `projects/${encodeURIComponent(id)}`;
    this.draft = new Draft(id);
    keepAcrossReloads(this, "writing", `writing-${id}`);
    this.stream = new Stream(`${this.#path}/stream`, this, signal);
    this.detail = new Resource(async () => {
      const detail = await get(this.#path);
      if (this.#shownUpTo === undefined) {
        this.#shownUpTo = detail.last_event_id;
        // From some way back, so that a call that is under way is shown with what it has said so far.
        this.stream.follow(Math.max(0, detail.last_event_id - EVENTS_KEPT));
      }
      clearTimeout(this.#lookAgain);
      if (detail.change?.branch !== this.detail.last?.change?.branch) this.#lists.get("versions")?.expire();
      if (awaitsRepository(detail)) this.#lookAgain = setTimeout(() => this.detail.expire(), LOOK_AGAIN_MS);
      return detail;
    });
  }

  href(...place) {
    return `#/p/${[this.id, ...place].map(encodeURIComponent).join("/")}`;
  }

  list(...place) {
    const path = place.map(encodeURIComponent).join("/");
    if (!this.#lists.has(path)) this.#lists.set(path, new List(`${this.#path}/${path}`, LISTS[place.at(-1)][1]));
    return this.#lists.get(path);
  }

  /** Gives something that never changes, such as a file of a version. */
  fixed(place, query) {
    return this.#once([place, query], () => get(this.#address(place), query));
  }

  /** Gives the files that a version changed. It also holds the reader's `filter`, and the files that are `opened`. */
  changes(tag, since) {
    const address = this.#address(["versions", tag, "changes"]);
    const files = this.#once([tag, since], async () => (await getList(address, Infinity, undefined, { since })).items);
    files.filter ??= "";
    return files;
  }

  transcript(id) {
    const transcript = this.#once(id, async () => {
      const call = await get(this.#address(["calls", id, "transcript"]));
      if (call.status === "unfinished") setTimeout(() => transcript.expire(), LOOK_AGAIN_MS);
      return call;
    });
    return transcript;
  }

  picture(...place) {
    return this.#once(place, () => this.blob(...place));
  }

  /** Fetches a file, and gives an address for it. A plain link would not send the page key. */
  async blob(...place) {
    return URL.createObjectURL(await (await request(this.#address(place), {}, { signal: null })).blob());
  }

  async delete() {
    if (await this.doing(() => request(this.#path, {}, { method: "DELETE" }))) location.hash = "#/";
  }

  /** Does what a button asks for, and shows how it went. Gives the work's result, or nothing if it failed. */
  async doing(work) {
    if (this.command.isSending) return;
    this.command = { isSending: true };
    redraw();
    try {
      const result = await work();
      this.command = {};
      return result;
    } catch (error) {
      this.command = { error: error.message + (error.mayPass ? " Try again." : ""), status: error.status };
    } finally {
      redraw();
    }
  }

  async say(text) {
    await postOnce(`${this.#path}/messages`, { text });
    this.list("messages").expire();
  }

  /** Sends commands, each `{name, arguments, seen}`, in order. Every press of a button counts. */
  async run(...commands) {
    const ids = await this.doing(async () => {
      const sent = [];
      for (const command of commands) sent.push((await post(`${this.#path}/commands`, command)).id);
      return sent;
    });
    if (ids) this.command = { ids };
    this.list("messages").expire();
  }

  /** Gives the draft of a command's text. Each bug has its own. */
  note(command) {
    const name = `${this.id} ${command.name} ${command.arguments}`;
    if (!this.#notes.has(name)) this.#notes.set(name, new Draft(name));
    return this.#notes.get(name);
  }

  async sendNote(command, text) {
    const values = { name: command.name, arguments: `${command.arguments} ${text}`.trim() };
    this.command = { ids: [(await postOnce(`${this.#path}/commands`, values)).id] };
    this.list("messages").expire();
  }

  connected() {
    if (this.command.status === 0) this.command = {};
    for (const draft of [this.draft, ...this.#notes.values()]) draft.reconnected();
    for (const resource of [this.detail, ...this.#lists.values()]) resource.expire();
  }

  heard(event) {
    const { id, name, data } = event;
    if (name === "stream.gap") [this.events, this.#shownUpTo] = [[], Math.min(id, this.#shownUpTo)];
    if (name === "stream.gap" || !id) return this.connected(); // with no id, it is of a stop that could not be stored
    this.events.push({ ...event, arrival: this.#heard++ });
    if (this.events.length > 2 * EVENTS_KEPT) this.events.splice(0, EVENTS_KEPT);
    if (name === "agent.started") this.output.delete(agentKey(data));
    if (name === "agent.stream") this.#addOutput(agentKey(data), data.chunk);
    redraw();
    if (id <= this.#shownUpTo) return;
    if (name !== "agent.stream") this.detail.expire();
    for (const [path, list] of this.#lists) if (LISTS[path.split("/").at(-1)][0].test(name)) list.expire();
    if (name === "notice") announce(data.headline);
  }

  #address(place) {
    return [this.#path, ...place.map(encodeURIComponent)].join("/");
  }

  #once(name, load) {
    const key = JSON.stringify(name);
    if (!this.#resources.has(key)) this.#resources.set(key, new Resource(load));
    return this.#resources.get(key);
  }

  #addOutput(key, chunk) {
    const text = (this.output.get(key) ?? "") + chunk;
    this.output.set(key, text.length > 2 * OUTPUT_KEPT ? `…${text.slice(-OUTPUT_KEPT)}` : text);
  }
}
