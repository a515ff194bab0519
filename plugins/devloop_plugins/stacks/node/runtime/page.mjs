// The fixture `page`: the unit's pages with their scripts running, in happy-dom, which is a browser without layout.

import { setTimeout as sleep } from "node:timers/promises";

// Of 10 ms: longer than a debounce, shorter than the life of a toast. Counted, since a busy machine stretches time.
const QUIET_TICKS = 50;

export class Page {
  #api;
  #tab;
  #errors = [];
  #requests = 0; // in flight
  #quietTicks = 0;

  constructor(api) {
    this.#api = api;
  }

  async open(path = "/") {
    const url = new URL(path, await this.#api.url());
    this.#tab ??= await this.#newTab();
    await this.#act(`open ${path}`, () => this.#tab.goto(url.href));
  }

  click(selector) {
    return this.#act(`click ${selector}`, () => this.#one(selector).click());
  }

  /** Sets a field's text, or chooses an option by its value. */
  fill(selector, value) {
    return this.#act(`fill ${selector}`, () => {
      const [field, { Event }] = [this.#one(selector), this.#tab.mainFrame.window];
      field.value = String(value);
      for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true }));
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

  /** Then waits until the page has nothing left to do, or only timers that are far off. */
  async #act(what, action) {
    console.log("page:", what);
    await action();
    this.#quietTicks = 0;
    let isComplete = false;
    this.#tab.waitUntilComplete().then(() => (isComplete = true));
    while (!isComplete && (this.#requests || this.#quietTicks++ < QUIET_TICKS)) await sleep(10);
    if (this.#errors.length) throw new Error(`The page failed: ${this.#errors.join("\n")}`);
  }

  async #newTab() {
    const { Browser } = await import("happy-dom");
    const interceptor = {
      beforeAsyncRequest: async () => void this.#requests++,
      afterAsyncResponse: async ({ request, response }) => {
        this.#requests--;
        this.#quietTicks = 0;
        console.log("page:", request.method, new URL(request.url).pathname, "->", response.status);
      },
    };
    const beforeContentCallback = (window) => {
      Object.assign(window, { alert() {}, confirm: () => true });
      const note = ({ message, target }) => this.#errors.push(message ?? `${target.src ?? target.href} did not load`);
      window.addEventListener("error", note, { capture: true });
    };
    const scripts = { enableJavaScriptEvaluation: true, suppressInsecureJavaScriptEnvironmentWarning: true };
    const settings = { ...scripts, fetch: { interceptor }, navigation: { beforeContentCallback } };
    return new Browser({ settings, console }).newPage();
  }
}

const textOf = (element) => element.textContent.trim().replace(/\s+/g, " ");
const valueOf = (field) => (["checkbox", "radio"].includes(field.type) ? field.checked : field.value);

function isShown(element) {
  const { display, visibility } = element.ownerDocument.defaultView.getComputedStyle(element);
  if (element.hasAttribute("hidden") || display === "none" || visibility === "hidden") return false;
  return !element.parentElement || isShown(element.parentElement);
}
