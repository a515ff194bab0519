// The REST API. Addresses are relative, and the cookie is the credential.

const PAGE_SIZE = 500;
const PATIENCE_MS = 60_000;

const unanswered = new Map();

export class Refusal extends Error {
  /** `status` is 0 if no answer came. */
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
  }).catch(unreachable);
  if (response.ok) return response;
  const failure = await response.json().catch(() => ({})); // a proxy's errors are not ours
  throw new Refusal(failure.error ?? `DevLoop answered with status ${response.status}.`, response.status);
}

export async function get(path, query) {
  return (await request(path, query)).json().catch(unreachable);
}

/** If the same post got no answer last time, it may have arrived all the same. Its key keeps it from counting twice. */
export async function post(path, values) {
  const body = JSON.stringify(values);
  const key = unanswered.get(path + body) ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
  unanswered.set(path + body, key);
  const options = { method: "POST", headers: { "Content-Type": "application/json", "Idempotency-Key": key }, body };
  const answer = await (await request(path, {}, options)).json().catch(unreachable);
  unanswered.delete(path + body);
  return answer;
}

/** `count` items of a list, however many pages they take. */
export async function getList(path, count, cursor) {
  const items = [];
  do {
    const page = await get(path, { limit: Math.min(PAGE_SIZE, count - items.length), ...(cursor && { cursor }) });
    items.push(...page.items);
    cursor = page.next_cursor;
  } while (cursor && items.length < count);
  return { items, cursor };
}

function unreachable() {
  throw new Refusal("DevLoop can't be reached.", 0);
}
