// Turns the address into a page: #/ and #/new, or #/p/{project}/{tab}/….

import { signIn, takePageKey } from "./lib/api.js";
import { patch } from "./lib/dom.js";
import { drawWith, redraw } from "./lib/screen.js";
import { keepAcrossReloads } from "./lib/session.js";
import { Project } from "./project.js";
import { Projects } from "./projects.js";
import { frame } from "./views/frame.js";
import { newProjectPage } from "./views/new-project.js";
import { projectPage } from "./views/project.js";
import { projectsPage } from "./views/projects.js";

let watched;

/** Follows one stream at a time: that of the project, or that of the list. */
function watch(id) {
  if (!watched || watched.id !== id) {
    watched?.leaving.abort();
    const leaving = new AbortController();
    const subject = id
      ? new Project(id, leaving.signal)
      : keepAcrossReloads(new Projects(leaving.signal), "filter", "filter");
    watched = { id, leaving, subject };
  }
  return watched.subject;
}

let drawnAt;

function draw() {
  const focused = location.hash === drawnAt ? ancestry(document.activeElement) : [];
  drawnAt = location.hash;
  const [, section, id, ...place] = location.hash.split("/").map(decoded);
  const subject = watch(section === "p" ? id : undefined);
  const view = subject instanceof Project ? projectPage : section === "new" ? newProjectPage : projectsPage;
  const { title, content } = view(subject, place);
  document.title = `${title} · DevLoop`;
  patch(document.getElementById("app"), frame(subject.stream, content));
  if (focused.length && !focused[0].isConnected && document.activeElement === document.body) refocus(focused);
}

function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

const ancestry = (node) => (node ? [node, ...ancestry(node.parentElement)] : []);

/** Moves the focus on from an element that has gone: never to a button, which a second press would set off. */
function refocus(ancestors) {
  const wasInHeading = ancestors.some((node) => node.matches(".heading"));
  const nearest = (wasInHeading && document.querySelector(".decision")) || ancestors.find((node) => node.isConnected);
  if (!nearest.hasAttribute("tabindex")) nearest.tabIndex = -1;
  nearest.focus({ preventScroll: true });
}

addEventListener("hashchange", () => {
  draw();
  // Unless the link that was followed is still there, as a tab is, the keyboard and a screen reader start afresh.
  if (document.activeElement.matches("main *")) return;
  scrollTo(0, 0);
  const arrival = document.querySelector("[data-arrival]") ?? document.querySelector("main");
  arrival.focus({ preventScroll: true });
  if (arrival.getBoundingClientRect().top > 0.7 * innerHeight) arrival.scrollIntoView();
});
addEventListener("pageshow", ({ persisted }) => persisted && location.reload()); // they may have signed out since
addEventListener("resize", redraw);
setInterval(() => document.hidden || redraw(), 1000); // for the clocks
if (takePageKey()) drawWith(draw);
else signIn();
