// Draws the buttons that give commands. These never go through a comment, where their text could be misread.

import { h } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { drawNow, redraw } from "../lib/screen.js";

const FINAL = {
  abandon: [
    "Abandon this project?",
    "All work stops for good. What was committed is kept under the tag “abandoned”.",
    "Abandon",
  ],
  "sign-off": ["Sign off this version?", "It is tagged as final, and the project takes no more changes.", "Sign off"],
};
const DELETION = [
  "Delete this project?",
  "Its documents, logs and transcripts are removed, and any code that is only here. What was pushed or posted stays.",
  "Delete",
];
const EFFECTS_ON_A_CHANGE = {
  abandon: "All work stops for good. What has reached the repository stays there.",
  "sign-off": "The project takes no more changes. DevLoop merges nothing.",
};
const PLACEHOLDER = / (TEXT|NOTE)$/;
// These mean the same whatever has happened since the page was drawn.
const UNCONDITIONAL = ["pause", "abandon", "withdraw"];

/** Draws a button keyed by its command, so that a button under the focus never turns into another. */
export function commandButton(project, line, label, style) {
  const { status, stop, shipped_tag } = project.detail.last;
  const [name, ...words] = line.replace(PLACEHOLDER, "").slice(1).split(" ");
  const seen = UNCONDITIONAL.includes(name) ? undefined : { status, stop_id: stop?.id, shipped_tag };
  const command = { name, arguments: words.join(" "), seen };
  const onclick = () => {
    if (!line) project.draft.focus();
    else if (PLACEHOLDER.test(line)) project.writing = { ...command, title: label.replace(/…$/, "") };
    else if (name in FINAL) project.confirming = command;
    else if (name === "budget") project.run(command, { name: "resume", seen });
    else project.run(command);
    drawNow();
  };
  const props = { key: line || "comment", class: style, type: "button", title: line || null, onclick };
  return h("button", { ...props, "aria-disabled": Boolean(project.command.isSending) }, label);
}

export function deleteButton(project) {
  const onclick = () => {
    project.confirming = DELETION;
    drawNow();
  };
  return h("button.quiet", { key: "delete", onclick }, "Delete…");
}

export function suggestionButtons(project, suggestions) {
  const button = ({ type, effect }, index) => {
    const opensMore = !type || PLACEHOLDER.test(type) || type.slice(1) in FINAL;
    const ending = opensMore ? "…" : type.startsWith("/budget ") ? ", then go on" : "";
    return commandButton(project, type, sentence(effect) + ending, index === 0 && "primary");
  };
  return h("div.actions", suggestions.map(button));
}

/** Asks for a bug's text or a note. */
export function noteDialog(project) {
  const command = project.writing;
  if (!command) return null;
  const draft = project.note(command);
  const close = () => {
    project.writing = undefined;
    redraw();
  };
  const onsubmit = (event) => {
    event.preventDefault();
    const dialog = event.target.closest("dialog");
    draft.submit((text) => project.sendNote(command, text).then(() => dialog.close()));
  };
  return h(
    "dialog.card",
    {
      key: `note ${command.name} ${command.arguments}`,
      "aria-labelledby": "note-title",
      onclose: close,
      drawn: (dialog, isNew) => isNew && dialog.showModal(),
    },
    h(
      "form.stack",
      { onsubmit },
      h("h2", { id: "note-title" }, command.title),
      h("label", { for: "note" }, command.arguments ? `Why? (${command.arguments})` : "What went wrong?"),
      h("textarea", { id: "note", rows: 6, dir: "auto", required: true, ...draft.props }),
      draft.error && h("p.problem", { role: "alert" }, draft.error),
      h(
        "div.actions",
        h("button", { type: "button", onclick: ({ target }) => target.closest("dialog").close() }, "Cancel"),
        h("button.primary", { "aria-disabled": draft.isSending }, "Send"),
      ),
    ),
  );
}

export function confirmation(project) {
  const command = project.confirming;
  if (!command) return null;
  const [question, effect, verb] = FINAL[command.name] ?? DELETION;
  const onclose = (event) => {
    project.confirming = undefined;
    if (event.target.returnValue === "yes") command === DELETION ? project.delete() : project.run(command);
    redraw();
  };
  return h(
    "dialog.card",
    { "aria-labelledby": "question", onclose, drawn: (dialog, isNew) => isNew && dialog.showModal() },
    h(
      "form.stack",
      { method: "dialog" },
      h("h2", { id: "question" }, question),
      h("p", (project.detail.last.change && EFFECTS_ON_A_CHANGE[command.name]) || effect, " This can't be undone."),
      h("div.actions", h("button", "Cancel"), h("button.primary", { value: "yes" }, verb)),
    ),
  );
}

/** Shows what came of a command, since the conversation may be out of sight and the button seem to do nothing. */
export function commandOutcome(project) {
  const { error, ids } = project.command;
  const reply = ids && project.list("notices").value?.items.find((notice) => ids.includes(notice.reply_to));
  const onclick = () => {
    project.command = {};
    redraw();
  };
  return (
    (error || reply) &&
    h("div.toast", { role: error ? "alert" : null }, error ?? reply.headline, h("button", { onclick }, "Dismiss"))
  );
}
