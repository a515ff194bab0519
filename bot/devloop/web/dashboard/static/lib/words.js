// Says what each state is called, and its tone: "idle", "busy", "check", "ask", "good" or "bad".

import { sentence } from "./format.js";

const PROJECT = {
  prd_drafting: ["Writing the PRD", "busy"],
  running: ["Running", "busy"],
  shipped: ["Shipped", "good"],
  "shipped-final": ["Signed off", "good"],
  abandoned: ["Abandoned", "idle"],
  answered: ["Answered", "idle"],
  declined: ["Declined", "idle"],
  unreadable: ["Unreadable", "bad"],
};

const BLOCKED = {
  unit_blocked: ["Unit blocked", "ask"],
  l2_blocked: ["Integration blocked", "ask"],
  l2_exhausted: ["Out of rounds", "ask"],
  token_budget: ["Out of tokens", "ask"],
  cost_budget: ["Out of money", "ask"],
  question: ["Has a question", "ask"],
  approval: ["Awaits approval", "ask"],
  paused: ["Paused", "idle"],
  queued: ["Queued", "idle"],
  recovery: ["Interrupted", "ask"],
  dirty_tree: ["Files were edited", "ask"],
  conflict: ["Merge conflict", "ask"],
  repository: ["Repository not ready", "ask"],
  invalid_answer: ["No usable answer", "ask"],
  provider: ["Model unavailable", "bad"],
  environment: ["Machine not ready", "bad"],
  storage: ["Can't write files", "bad"],
  fatal: ["Unexpected error", "bad"],
};

export const UNIT = {
  pending: ["Waiting", "idle"],
  coding: ["Coding", "busy"],
  testing: ["Testing", "check"],
  failed: ["Failed", "bad"],
  blocked: ["Blocked", "bad"],
  passed: ["Passed", "good"],
};

export const BUG = {
  open: ["Open", "bad"],
  fixing: ["Fixing", "busy"],
  fixed: ["Fixed", "good"],
  verified: ["Verified", "good"],
  wontfix: ["Won't fix", "idle"],
  duplicate: ["Duplicate", "idle"],
};

export const CALL = {
  idle: ["Idle", "idle"],
  running: ["Running", "busy"],
  paused: ["Interrupted", "idle"],
  done: ["Done", "good"],
  error: ["Failed", "bad"],
};

export const CRITERION = {
  proven: ["Proven", "good"],
  preserved: ["Still holds", "good"],
  unproven: ["Not proven", "ask"],
  untestable: ["No test can show it", "idle"],
};

export const TODO = {
  todo: ["To do", "idle"],
  doing: ["Doing", "busy"],
  done: ["Done", "good"],
  failed: ["Failed", "bad"],
};

export const CAUSES = {
  contract_mismatch: "The design is wrong",
  impl_bug: "The code is wrong",
  spec_ambiguous: "The requirement is unclear",
  infra_flake: "A passing fault",
};

export const DOCUMENTS = { prd: "PRD", sdd: "Design" };

export const isAtWork = ({ status }) => status === "prd_drafting" || status === "running";
export const isPreparing = (project) => isAtWork(project) && project.change?.base === null;
export const hasEnded = ({ status }) => status === "shipped-final" || status === "abandoned";
export const isWithdrawn = ({ status }) => status === "answered" || status === "declined";
export const needsPerson = (project) => ["ask", "bad"].includes(standing(project)[1]);
export const isRetested = (unit, project) => unit.status === "passed" && project.stale_units.includes(unit.id);
export const agentKey = ({ agent, unit_id }) => (unit_id ? `${agent}@${unit_id}` : agent);

export function standing(project) {
  if (isPreparing(project)) return ["Preparing", "busy"];
  // In a list, a change that is preparing can't be told from one that its PM has.
  if (project.repository && project.status === "prd_drafting") return ["Planning", "busy"];
  return BLOCKED[project.blocked_reason] ?? PROJECT[project.status];
}

/** Gives the tag of the latest version, which a sign-off renames. */
export function latestTag({ status, shipped_tag }) {
  return status === "shipped-final" ? shipped_tag.replace(/^shipped-(v\d+).*/, "final-$1") : shipped_tag;
}

export const roleName = (role) => (role === "pm" ? "PM" : sentence(role));

export function agentName({ agent, unit_id }) {
  return roleName(agent) + (unit_id ? ` of ${unit_id}` : "");
}

/** Words a unit's state. It keeps that while the project is stopped, but nobody is working on it. */
export function unitStanding(unit, project) {
  if (isRetested(unit, project)) return isAtWork(project) ? ["Testing again", "check"] : ["To test again", "idle"];
  const isHalted = !isAtWork(project) && (unit.status === "coding" || unit.status === "testing");
  return isHalted ? ["Stopped", "idle"] : UNIT[unit.status];
}
