// Shows a shipped version: all that a person should see before accepting it.

import { h } from "../lib/dom.js";
import { latestTag } from "../lib/words.js";
import { changesView, filesView } from "./code.js";
import { card, empty, icon, loaded, log, when } from "./parts.js";
import { proofView, reviewView } from "./proof.js";

const VIEWS = {
  proof: ["Proof", proofView],
  review: ["Review", reviewView],
  changes: ["Changes", changesView],
  files: ["Files", filesView],
  run: ["Get and run", runView],
};

/** Draws the versions' tab. Its address ends in nothing, or in `{tag}/{view}/…`. */
export function versionsTab(project, detail, [tag, view, ...place]) {
  return loaded(project.list("versions"), ({ items }) => {
    const version = tag ? items.find((each) => each.tag === tag) : items[0];
    if (!version) return card("Versions", null, empty(tag ? "There is no such version." : "Nothing has shipped yet."));
    const current = Object.hasOwn(VIEWS, view) ? view : "proof";
    return [heading(project, detail, items, version, current), VIEWS[current][1](project, detail, version, place)];
  });
}

/** Links to each view of a version. */
export function versionLinks(project, tag, current) {
  const link = ([view, [title]]) =>
    h("a", { href: project.href("versions", tag, view), "aria-current": view === current ? "page" : null }, title);
  return h("nav.switch", { "aria-label": "Version" }, Object.entries(VIEWS).map(link));
}

function heading(project, detail, all, { tag, at, change }, view) {
  const name = (each) => {
    const number = `Version ${each.match(/\d+/)}`;
    return detail.change
      ? `${number} (${all.find((it) => it.tag === each).change.commit.slice(0, 7)})`
      : `${number} (${each === detail.shipped_tag ? latestTag(detail) : each})`;
  };
  const onchange = ({ target }) => (location.hash = project.href("versions", target.value, view));
  const options = all.map((each) =>
    h("option", { key: each.tag, value: each.tag, selected: each.tag === tag }, name(each.tag)),
  );
  return h(
    "section.card.version",
    { "aria-label": "Version" },
    h(
      "div.ends",
      h(
        "div.actions",
        all.length > 1 ? h("select", { "aria-label": "Version", onchange }, options) : h("strong", name(tag)),
        h("span.faint", "shipped ", when(at)),
      ),
      change && downloadButton(project, tag),
    ),
    versionLinks(project, tag, view),
  );
}

function downloadButton(project, tag) {
  const onclick = async () => {
    if (project.command.isSending) return;
    const href = await project.doing(() => project.blob("versions", tag, "download"));
    if (!href) return;
    Object.assign(document.createElement("a"), { href, download: `${project.id}-${tag}.zip` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };
  return h("button.small", { onclick, "aria-disabled": Boolean(project.command.isSending) }, icon("down"), "Download");
}

function runView(project, detail, version) {
  const { tag, get, unpack, run, test, change } = version;
  const commands = (lines) => lines.length > 0 && log(lines.join("\n"));
  const readme = h("a", { href: project.href("versions", tag, "files") }, "Its README");
  const where = detail.repository ? "Or clone it" : "Or clone it, on DevLoop's machine";
  return [
    card(
      "Get and run",
      null,
      h(
        "div.stack.padded",
        h("h3", "Open the download"),
        commands(unpack),
        get.length > 0 && [h("h3", where), commands(get)],
        run.length > 0 && [h("h3", detail.change ? "Set it up" : "Run it"), commands(run)],
        h("h3", "Test it"),
        commands(test),
        detail.change
          ? h(
              "p.faint",
              "These are the recipe's commands. DevLoop sets JUNIT_XML to a file, and TEST_FILES to nothing.",
            )
          : h("p", readme, " says what must be installed, and lists the settings."),
      ),
    ),
    Object.entries(change?.workflows ?? {}).map(([path, text]) =>
      card(`Add ${path} yourself`, h("span.faint", "The App may not push workflows"), h("div.padded", log(text))),
    ),
  ];
}
