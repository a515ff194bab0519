// Calls the REST API. Addresses are relative, and the credential is the cookie together with the page key.

import { keepAcrossReloads } from "./session.js";

const PAGE_SIZE = 500;
const PATIENCE_MS = 60_000;
const PAGE_KEY = "devloop-page-key";

/** Moves the key that signing in left in the address to storage that, unlike a cookie, other ports can't see. */
export function takePageKey() {
  const key = new URLSearchParams(location.search).get("key");
  if (key) {
    localStorage.setItem(PAGE_KEY, key);
    history.replaceState(null, "", location.pathname + location.hash);
  }
  return localStorage.getItem(PAGE_KEY) !== null;
}

export function signIn() {
  location.replace(`sign-in${location.hash}`);
}

export class Refusal extends Error {
  /** Describes a failed request. `status` is 0 if no answer came. */
  constructor(message, status) {
    super(message);
    this.status = status;
  }

  get mayPass() {
    return this.status === 0 || this.status >= 500;
  }
}

export async function request(path, query = {}, options = {}) {
  const address = `api/devloop/${path}?${new URLSearchParams(query)}`;
  const response = await fetch(address, {
    cache: "no-store",
    signal: AbortSignal.timeout(PATIENCE_MS),
    ...options,
    headers: { ...options.headers, "X-DevLoop-Page-Key": localStorage.getItem(PAGE_KEY) },
  }).catch(unreachable);
  if (response.ok) return response;
  if (response.status === 401) throw new Refusal("You are signed out.", 401);
  const failure = await response.json().catch(() => ({})); // a proxy's errors are not ours
  throw new Refusal(failure.error ?? `DevLoop answered with status ${response.status}.`, response.status);
}

export async function get(path, query) {
  return (await request(path, query)).json().catch(unreachable);
}

export async function post(path, values, headers = {}) {
  const body = JSON.stringify(values);
  const options = { method: "POST", headers: { "Content-Type": "application/json", ...headers }, body };
  return (await request(path, {}, options)).json().catch(unreachable);
}

/** Posts with a key, so that repeating a post that got no answer, but may have arrived, can't count twice. */
export async function postOnce(path, values) {
  const last = keepAcrossReloads({}, "unanswered", `unanswered-${path}`);
  const body = JSON.stringify(values);
  if (last.unanswered?.body !== body) {
    last.unanswered = { body, key: crypto.getRandomValues(new Uint32Array(4)).join("-") };
  }
  const answer = await post(path, values, { "Idempotency-Key": last.unanswered.key });
  last.unanswered = undefined;
  return answer;
}

/** Fetches `count` items of a list, however many pages they take. */
export async function getList(path, count, cursor, query = {}) {
  const items = [];
  do {
    const limit = Math.min(PAGE_SIZE, count - items.length);
    const page = await get(path, { ...query, limit, ...(cursor && { cursor }) });
    items.push(...page.items);
    cursor = page.next_cursor;
  } while (cursor && items.length < count);
  return { items, cursor };
}

function unreachable() {
  throw new Refusal("DevLoop can't be reached.", 0);
}
