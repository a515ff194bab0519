// Shows what people said and were told, and the box to say more.

import { h } from "../lib/dom.js";
import { counted, shortened } from "../lib/format.js";
import { hasEnded } from "../lib/words.js";
import { commandButton } from "./commands.js";
import { folded, loaded, log, typed, when } from "./parts.js";
import { markdown } from "./source.js";

const LONG = 700;
const DEEDS = {
  edit: "edited the requirement",
  closed: "closed the issue",
  reopened: "reopened the issue",
  merge: "pushed commits",
  visibility: "says that the project is now",
};

export function conversation(project, detail) {
  const lists = [project.list("messages"), project.list("notices")];
  const lacking = lists.filter((list) => !list.value);
  return h(
    "section.card.conversation",
    { "aria-label": "Conversation" },
    h("header", h("h2", "Conversation")),
    h(
      "div.thread",
      { follow: true, tabindex: 0, role: "group", "aria-label": "Messages" },
      lacking.length ? loaded(lacking[0]) : thread(project, detail, lists),
    ),
    composer(project, detail),
  );
}

function thread(project, detail, lists) {
  const time = (post) => Date.parse(post.at);
  const partial = lists.filter(({ value }) => value.cursor);
  // Before this, one of the two sides would be missing.
  const since = Math.max(...partial.map(({ value }) => time(value.items.at(-1))));
  const posts = lists.flatMap(({ value }) => value.items.toReversed()).filter((post) => time(post) >= since);
  return [
    partial.length > 0 && h("button.more", { onclick: () => partial.forEach((list) => list.extend()) }, "Show earlier"),
    posts
      .sort((a, b) => time(a) - time(b))
      .map((post) => ("author" in post ? message(project, detail, post) : notice(post))),
  ];
}

function message(project, detail, { id, kind, author, text, html, at, read }) {
  const isLong = text.length > LONG;
  return h(
    "article.post.said",
    { key: `message ${id}` },
    h(
      "p.meta",
      h("strong", author),
      DEEDS[kind] && h("span", DEEDS[kind]),
      when(at),
      !read && h("span", "not read yet"),
      detail.withdrawn_feedback.includes(id) && h("span", "withdrawn"),
    ),
    isLong ? h("div.clipped", markdown(html, shortened(text, LONG))) : markdown(html, text),
    isLong && folded("All of it", markdown(html, text)),
    detail.withdrawable.includes(id) && commandButton(project, `/withdraw ${id}`, "Withdraw", "small start"),
  );
}

function notice({ id, kind, at, headline, lines, lines_html, log: text, suggestions }) {
  const details = [lines.map((line, index) => markdown(lines_html[index], line)), text && log(text)];
  const isReply = kind === "reply" || kind === "info"; // any other had the top of the page when it was news
  return h(
    "article.post",
    { key: `notice ${id}`, class: kind },
    h("p.meta", h("strong", "DevLoop"), when(at)),
    typed(headline),
    isReply ? details : (lines.length > 0 || text) && folded("Details", details),
    isReply && suggestions.map(({ type, effect }) => h("p.faint", type ? h("code", type) : "A comment", `: ${effect}`)),
  );
}

function composer(project, detail) {
  const { draft } = project;
  const onsubmit = (event) => {
    event.preventDefault();
    draft.submit((text) => project.say(text));
  };
  if (hasEnded(detail) && !draft.text)
    return h("p.footnote.faint", "This project has ended, so it takes no more comments.");
  const waiting = detail.waiting_feedback;
  return h(
    "form.composer",
    { onsubmit },
    waiting > 0 && h("p.faint", `${counted(waiting, "comment")} will go into the next revision.`),
    h("textarea", {
      rows: 3,
      dir: "auto",
      "aria-label": "Feedback",
      placeholder: "Ask for a change, or type /help",
      ...draft.props,
    }),
    draft.error && h("p.problem", { role: "alert" }, draft.error),
    h(
      "div.ends",
      h("span.faint.hint", "Ctrl+Enter sends"),
      h("button.primary", { "aria-disabled": draft.isSending }, "Send"),
    ),
  );
}
