// The fixture `page`: the unit's pages with their scripts running, in happy-dom, which is a browser without layout.

import { setTimeout as sleep } from "node:timers/promises";

// Time is counted in ticks of 10 ms with no request in flight, since a busy machine stretches the clock's.
const QUIET_TICKS = 50; // longer than a debounce, shorter than the life of a toast
const MAX_TICKS = 150; // a page that polls is never quiet
const TYPES = { js: /javascript/, mjs: /javascript/, css: /^text\/css/ }; // happy-dom would take any

export class Page {
  #api;
  #tab;
  #errors = [];
  #isNew = false;
  #asked = 0;
  #answered = 0;

  constructor(api) {
    this.#api = api;
  }

  async open(path = "/") {
    const url = new URL(path, await this.#api.url());
    this.#tab ??= await this.#newTab();
    await this.#act(`open ${path}`, () => this.#tab.goto(url.href));
  }

  click(selector) {
    return this.#act(`click ${selector}`, () => this.#inReach(selector).click());
  }

  /** Sets a field's text, or chooses an option by its value. */
  fill(selector, value) {
    return this.#act(`fill ${selector}`, () => {
      const [field, { Event }] = [this.#inReach(selector), this.#tab.mainFrame.window];
      field.value = String(value);
      for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true }));
    });
  }

  /** `key` is as in a keyboard event: "Enter", "Escape", "a". */
  press(selector, key) {
    return this.#act(`press ${key} in ${selector}`, () => {
      const [element, { KeyboardEvent }] = [this.#inReach(selector), this.#tab.mainFrame.window];
      const send = (type) => element.dispatchEvent(new KeyboardEvent(type, { key, bubbles: true, cancelable: true }));
      if (send("keydown") && key === "Enter" && element.matches("input")) element.form?.requestSubmit();
      send("keyup");
    });
  }

  texts = (selector) => this.read(() => this.#all(selector).filter(isShown).map(textOf));
  text = (selector) => this.read(() => [this.#one(selector)].filter(isShown).map(textOf).join(""));
  visible = (selector) => this.read(() => this.#all(selector).some(isShown));
  value = (selector) => this.read(() => valueOf(this.#one(selector)));
  attribute = (selector, name) => this.read(() => this.#one(selector).getAttribute(name));

  /** All that a test sees of the page passes through here. */
  read(look) {
    return look();
  }

  #all(selector) {
    if (!this.#tab) throw new Error("No page is open: call `await page.open()` first.");
    return [...this.#tab.mainFrame.document.querySelectorAll(selector)];
  }

  #one(selector) {
    const [element] = this.#all(selector);
    if (element) return element;
    console.log(this.#tab.mainFrame.document.body.innerHTML.slice(0, 1000));
    throw new Error(`Nothing on the page matches ${selector}`);
  }

  #inReach(selector) {
    const element = this.#all(selector).find(isShown) ?? this.#one(selector);
    if (!isShown(element)) throw new Error(`${selector} is hidden, so nobody could use it`);
    return element;
  }

  async #act(what, action) {
    console.log("page:", what);
    await action();
    await this.#rest();
    while (this.#isNew) {
      this.#isNew = false; // happy-dom never sends this, which is due once the modules have run
      const { document, Event } = this.#tab.mainFrame.window;
      document.dispatchEvent(new Event("DOMContentLoaded", { bubbles: true }));
      await this.#rest();
    }
    if (this.#errors.length) throw new Error(`The page failed: ${this.#errors.join("\n")}`);
  }

  /** Waits until the page has nothing left to do, or only timers that are far off. A reply may lead to more. */
  async #rest() {
    let [ticks, asked] = [0, -1];
    while (asked !== this.#asked && ticks < MAX_TICKS) {
      let isComplete = false;
      asked = this.#asked;
      this.#tab.waitUntilComplete().then(() => (isComplete = true));
      for (const end = ticks + QUIET_TICKS; !isComplete && ticks < end; await sleep(10)) {
        if (this.#answered === this.#asked) ticks++;
      }
    }
  }

  async #newTab() {
    const { Browser } = await import("happy-dom");
    const interceptor = {
      beforeAsyncRequest: async () => void this.#asked++,
      afterAsyncResponse: async ({ request, response }) => this.#heard(request, response),
    };
    const beforeContentCallback = (window) => {
      this.#isNew = true;
      complete(window);
      const note = ({ message, target }) => this.#errors.push(message ?? `${target.src ?? target.href} failed`);
      window.addEventListener("error", note, { capture: true });
    };
    const scripts = { enableJavaScriptEvaluation: true, suppressInsecureJavaScriptEnvironmentWarning: true };
    const settings = { ...scripts, fetch: { interceptor }, navigation: { beforeContentCallback } };
    return new Browser({ settings, console }).newPage();
  }

  #heard(request, response) {
    this.#answered++;
    const [{ pathname }, type] = [new URL(request.url), response.headers.get("Content-Type")];
    console.log("page:", request.method, pathname, "->", response.status);
    const wanted = TYPES[pathname.split(".").at(-1)];
    if (response.ok && wanted?.test(type) === false) this.#errors.push(`a browser refuses ${pathname} as ${type}`);
  }
}

/** Adds what pages often use and happy-dom lacks. */
function complete(window) {
  const { document } = window;
  function Option(text = "", value = text, _ = false, selected = false) {
    return Object.assign(document.createElement("option"), { textContent: text, value }, selected && { selected });
  }
  Object.assign(window, { Option, structuredClone, alert() {}, confirm: () => true });
}

const textOf = (element) => element.textContent.trim().replace(/\s+/g, " ");
const valueOf = (field) => (["checkbox", "radio"].includes(field.type) ? field.checked : field.value);

function isShown(element) {
  const { display, visibility } = element.ownerDocument.defaultView.getComputedStyle(element);
  if (element.hasAttribute("hidden") || display === "none" || visibility === "hidden") return false;
  return !element.parentElement || isShown(element.parentElement);
}
