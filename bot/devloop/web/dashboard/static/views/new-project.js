// Draws the form that starts a project. It also stands in for a list that is empty.

import { postOnce } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { keptField } from "../lib/session.js";

const EXAMPLE =
  "A URL shortener.\n\nPOST /links takes a URL and answers with a short code. GET /r/{code} redirects to it.";

const FIRST = [
  "No projects yet",
  "Describe a piece of software. DevLoop specifies it, designs it, writes it, tests it and tags a version that runs.",
];
const ANOTHER = [
  "New project",
  "Routes, field names, ports and messages that you state are binding. What you leave open, the PM decides and writes down.",
];

export function newProjectPage(projects) {
  const [title, lead] = projects.list.value?.length === 0 ? FIRST : ANOTHER;
  const otherWay = "Where the GitHub App is set up, opening an issue starts a project too.";
  return {
    title,
    content: h(
      "div.narrow.welcome",
      { key: "new" },
      h("h1", title),
      h("p.lead", lead),
      form(projects),
      h("p.faint", otherWay),
    ),
  };
}

function form({ draft, repositories }) {
  // Or the list would take the form's place as soon as it had a project.
  const oninput = () => location.hash === "#/new" || history.replaceState(null, "", "#/new");
  const onsubmit = (event) => {
    event.preventDefault();
    const fields = event.target;
    const { title, approval, repository } = fields.elements;
    draft.submit(async (text) => {
      // Left unticked, the operator's setting decides.
      const project = await postOnce("requirement", {
        text,
        name: title.value.trim(),
        repository: repository?.value ?? "",
        require_approval: approval.checked || undefined,
      });
      const written = fields.elements.requirement.value; // they may have gone on typing
      fields.reset();
      fields.elements.requirement.value = written;
      location.hash = `#/p/${project.id}`;
    });
  };
  return h(
    "form.card.stack",
    { onsubmit, oninput },
    h("label", { for: "requirement" }, "What should be built?"),
    h("textarea", {
      id: "requirement",
      rows: 9,
      dir: "auto",
      placeholder: EXAMPLE,
      "aria-required": true,
      "data-arrival": true,
      ...draft.props,
    }),
    h("label", { for: "title" }, "Name ", h("span.faint", "(by default the first line)")),
    h("input", { id: "title", maxlength: 80, autocomplete: "off", dir: "auto", ...keptField("name") }),
    repositoryField(repositories),
    draft.error && h("p.problem", { role: "alert" }, draft.error),
    h(
      "div.ends",
      h(
        "label.choice",
        h("input", { type: "checkbox", name: "approval", ...keptField("approval") }),
        "Show me the plan before building",
      ),
      h("button.primary", { "aria-disabled": draft.isSending }, "Start building"),
    ),
  );
}

/** Offers the App's repositories. If GitHub can't list them, one can still be typed. */
function repositoryField({ value: known, error }) {
  if (!known?.length && !(error?.status === 503)) return null;
  const field = { id: "repository", list: "repositories", placeholder: "owner/name", "aria-describedby": "about-it" };
  return [
    h("label", { for: "repository" }, "Repository ", h("span.faint", "(optional)")),
    h("input", { ...field, autocomplete: "off", spellcheck: "false", ...keptField("repository") }),
    h(
      "datalist",
      { id: "repositories" },
      known?.map((each) => h("option", { key: each.name, value: each.name }, each.private ? "private" : "public")),
    ),
    h(
      "p.faint",
      { id: "about-it" },
      "DevLoop opens an issue there with this text, which all who can see the repository can read. A change to its code comes as a pull request.",
    ),
  ];
}
