// Buttons that say a command, as a person would in a comment.

import { h } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { redraw } from "../lib/screen.js";

const FINAL = {
  "/abandon": [
    "Abandon this project?",
    "All work stops for good. What was committed is kept under the tag “abandoned”.",
    "Abandon",
  ],
  "/sign-off": ["Sign off this version?", "It is tagged as final, and the project takes no more changes.", "Sign off"],
};
const PLACEHOLDER = /(?<= )(TEXT|NOTE)$/;

/** It is keyed by its command, so that a button under the focus never turns into another. */
export function commandButton(project, command, label, style) {
  const onclick = () => {
    if (!command || PLACEHOLDER.test(command)) return project.draft.begin(command.replace(PLACEHOLDER, ""));
    if (!(command in FINAL)) return project.run(command);
    project.confirming = command;
    redraw();
  };
  const props = { key: command || "comment", class: style, type: "button", title: command || null, onclick };
  return h("button", { ...props, "aria-disabled": Boolean(project.command.isSending) }, label);
}

export function suggestionButtons(project, suggestions) {
  const button = ({ type, effect }, index) => {
    const opensMore = !type || PLACEHOLDER.test(type) || type in FINAL;
    return commandButton(project, type, sentence(effect) + (opensMore ? "…" : ""), index === 0 && "primary");
  };
  return h("div.actions", suggestions.map(button));
}

export function confirmation(project) {
  const command = project.confirming;
  if (!command) return null;
  const [question, effect, verb] = FINAL[command];
  const onclose = (event) => {
    project.confirming = undefined;
    if (event.target.returnValue === "yes") project.run(command);
    redraw();
  };
  return h(
    "dialog.card",
    { "aria-labelledby": "question", onclose, drawn: (dialog, isNew) => isNew && dialog.showModal() },
    h(
      "form.stack",
      { method: "dialog" },
      h("h2", { id: "question" }, question),
      h("p", effect, " This can't be undone."),
      h("div.actions", h("button", "Cancel"), h("button.primary", { value: "yes" }, verb)),
    ),
  );
}

/** The conversation may be out of sight, and a button that seems to do nothing is pressed again. */
export function commandOutcome(project) {
  const { error, id } = project.command;
  const reply = id && project.list("notices").value?.items.find((notice) => notice.reply_to === id);
  const onclick = () => {
    project.command = {};
    redraw();
  };
  return (
    (error || reply) &&
    h("div.toast", { role: error ? "alert" : null }, error ?? reply.headline, h("button", { onclick }, "Dismiss"))
  );
}
