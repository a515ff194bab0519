// The fixtures `api` and `cli`. A stage runs the unit for them.

class Reply {
  constructor({ status, ok, headers }, content) {
    Object.assign(this, { status, ok, headers });
    this.bytes = () => content;
    this.text = () => content.toString();
    this.json = () => JSON.parse(content);
  }
}

export class Api {
  headers = {};
  cookies = {};
  #stage;
  #settings = {};
  #url;

  constructor(stage) {
    this.#stage = stage;
  }

  /** The unit is started when it is first needed. */
  url() {
    return (this.#url ??= this.#stage.start(this.#settings));
  }

  /** On the same data. Settings hold for the rest of the test, or until they are given as null. */
  async restart({ env = {} } = {}) {
    this.#settings = asText({ ...this.#settings, ...env });
    await this.#url;
    await this.#stage.stop();
    this.#url = undefined;
    await this.url();
  }

  async request(method, path, { json, body, params = {}, headers = {} } = {}) {
    const url = new URL(path, await this.url());
    for (const [name, values] of Object.entries(params)) {
      for (const value of [values ?? []].flat()) url.searchParams.append(name, value);
    }
    const sent = new Headers(json === undefined ? {} : { "Content-Type": "application/json" });
    const jar = Object.entries(this.cookies).map((pair) => pair.join("="));
    if (jar.length) sent.set("Cookie", jar.join("; "));
    for (const [name, value] of Object.entries({ ...this.headers, ...headers })) sent.set(name, value);

    const options = { method: method.toUpperCase(), headers: sent, body: JSON.stringify(json) ?? body };
    const response = await fetch(url, { ...options, redirect: "manual" });
    const reply = new Reply(response, Buffer.from(await response.arrayBuffer()));
    response.headers.getSetCookie().forEach((cookie) => this.#keep(cookie));
    console.log(options.method, path.slice(0, 300), "->", reply.status, reply.text().trim().slice(0, 300));
    return reply;
  }

  get = (path, options) => this.request("GET", path, options);
  post = (path, options) => this.request("POST", path, options);
  put = (path, options) => this.request("PUT", path, options);
  patch = (path, options) => this.request("PATCH", path, options);
  delete = (path, options) => this.request("DELETE", path, options);
  head = (path, options) => this.request("HEAD", path, options);
  options = (path, options) => this.request("OPTIONS", path, options);

  #keep(cookie) {
    const [, name, value] = cookie.match(/^([^=;]*)=?([^;]*)/);
    if (value.replaceAll('"', "")) this.cookies[name] = value;
    else delete this.cookies[name];
  }
}

export class Cli {
  #stage;

  constructor(stage) {
    this.#stage = stage;
  }

  async run(args = [], { stdin = "", env = {} } = {}) {
    if (!Array.isArray(args)) throw new TypeError('cli.run takes its arguments as a list: cli.run(["add", "milk"])');
    const result = await this.#stage.run(args.map(String), stdin, asText(env));
    console.log("$", args.join(" "), "->", result.status, result.stdout.slice(-1000), result.stderr.slice(-2000));
    return result;
  }
}

const asText = (env) =>
  Object.fromEntries(Object.entries(env).flatMap(([name, value]) => (value == null ? [] : [[name, String(value)]])));
