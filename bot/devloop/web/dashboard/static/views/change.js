// Shows what only a change to an existing repository has: its base, and where its commit went.

import { h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { card, facts, outward } from "./parts.js";

export function baseCard({ branch, commit, recipe, baseline: { passed, failed, skipped }, warnings }) {
  const sources = { written: "As the repository has written it", rules: "Found by rules", model: "Found by a model" };
  const commands = ({ root, install, build, test, checks }) =>
    [install, build, test, ...checks].map((each) => each && h("p", root !== "." && `In ${root}: `, h("code", each)));
  return card(
    "Base",
    null,
    h(
      "div.stack.padded",
      facts([
        ["Commit", h("span", shortCommit(commit), " of ", h("code", branch))],
        ["Baseline", `${passed} of ${counted(passed + failed, "test")} passed${skipped ? `, ${skipped} skipped` : ""}`],
        ["Recipe", [h("p", sources[recipe.source]), recipe.environments.map(commands)]],
      ]),
      warnings.map((warning) => h("p.typed", warning)),
    ),
  );
}

/** Lists where the latest version is, as pairs for `facts`. */
export function delivery({ shipped_commit, branch, is_merged, pull_request_url: url }) {
  if (!shipped_commit) return [];
  return [
    ["Branch", branch ? h("code", branch) : is_merged ? "Merged" : "It has not reached the repository"],
    ["Commit", shortCommit(shipped_commit)],
    ["Pull request", /^https?:/.test(url) && outward(url, `#${url.split("/").at(-1)}`)],
  ];
}

function shortCommit(commit) {
  return h("code", commit.slice(0, 7));
}
