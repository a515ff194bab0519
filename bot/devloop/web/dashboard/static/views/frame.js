// Draws what is around every page.

import { signIn } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { redraw, spoken } from "../lib/screen.js";
import { icon } from "./parts.js";

const THEMES = ["auto", "light", "dark"];
const CONNECTION = { connecting: "Connecting", live: "Live", lost: "Reconnecting", "signed-out": "Signed out" };

export function frame(stream, content) {
  return [
    h("button.skip", { onclick: () => document.querySelector("main").focus() }, "Skip to the content"),
    h(
      "header.top",
      h(
        "div.bar",
        h(
          "a.brand",
          { href: "#/", "aria-label": "DevLoop: all projects" },
          h("img", { src: "static/icon.svg", alt: "" }),
          "DevLoop",
        ),
        h(
          "span.connection",
          { class: stream.state, role: "status", "aria-label": "Connection" },
          CONNECTION[stream.state],
        ),
        themeButton(),
        h("a.button", { href: "#/new" }, icon("plus"), "New project"),
      ),
    ),
    h("main", { tabindex: -1 }, content),
    h("footer.bottom", h("form", { method: "post", action: "sign-out" }, h("button.quiet", "Sign out"))),
    outage(stream.state),
    h("div.unseen", { "aria-live": "polite" }, spoken.text),
  ];
}

function outage(state) {
  if (state === "lost") return h("aside.toast.outage", "DevLoop can't be reached. This is how things last stood.");
  if (state !== "signed-out") return null;
  return h("aside.toast.outage", "You are signed out.", h("button", { onclick: signIn }, "Sign in"));
}

function themeButton() {
  const theme = localStorage.getItem("devloop-theme") ?? THEMES[0];
  document.documentElement.dataset.theme = theme;
  const onclick = () => {
    localStorage.setItem("devloop-theme", THEMES[(THEMES.indexOf(theme) + 1) % THEMES.length]);
    redraw();
  };
  return h("button.quiet.theme", { onclick, "aria-label": `Theme: ${theme}` }, icon("theme"), h("span", theme));
}
