// Keeps a form's text until the server has taken it. It outlives a reload, and a visit to another page.

import { redraw } from "./screen.js";

export class Draft {
  error = "";
  isSending = false;
  #key;
  #field;
  #wasUnreachable = false;

  constructor(name) {
    this.#key = `devloop-draft-${name}`;
  }

  get text() {
    return sessionStorage.getItem(this.#key) ?? "";
  }

  /** Gives the textarea's props. A patch never sets its value, so typing, the caret and undo are left alone. */
  get props() {
    return {
      drawn: (field, isNew) => {
        this.#field = field;
        if (isNew) field.value = this.text;
      },
      oninput: () => sessionStorage.setItem(this.#key, this.#field.value),
      onkeydown: (event) => {
        if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.isComposing)
          this.#field.form.requestSubmit();
      },
    };
  }

  focus() {
    this.#field.focus();
  }

  reconnected() {
    if (this.#wasUnreachable && this.error) this.error = "DevLoop is back. Send it again.";
  }

  async submit(send) {
    const text = this.#field.value;
    if (this.isSending) return;
    if (!text.trim()) {
      [this.error, this.#wasUnreachable] = ["Write something first.", false];
      this.#field.focus();
      return redraw();
    }
    [this.isSending, this.error] = [true, ""];
    redraw();
    try {
      await send(text);
      const now = this.#field.value; // they may have gone on typing
      this.#set(now.startsWith(text) ? now.slice(text.length) : now);
    } catch (error) {
      [this.error, this.#wasUnreachable] = [`${error.message} Your text is kept.`, error.status === 0];
    }
    this.isSending = false;
    redraw();
  }

  #set(text) {
    this.#field.value = text;
    sessionStorage.setItem(this.#key, text);
  }
}
