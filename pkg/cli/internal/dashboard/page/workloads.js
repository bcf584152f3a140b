import { applicationKey } from "./applications.js";
import { h, show } from "./dom.js";
import { figure, describeShare, legend, shareView, size, needsAttention } from "./replicas.js";
import { badge, button, pluralize, number, severity, splitCamelCase } from "./format.js";

const pageSize = 25;
// With more members than this, each row lists its own instead of the table having a column for each.
const maxColumns = 8;
const maxSharesInRow = 4;

const views = {
  all: { title: "All", keeps: () => true },
  attention: { title: "Need attention", keeps: (w) => severity[w.health] <= severity.warning || Boolean(w.notSurvivable) },
  affected: { title: "Affected", keeps: (w) => w.planned },
};

export function showWorkloads(state, { workloads, columns }) {
  const planned = state.whatIf.result?.workloads;
  if (planned) workloads = workloads.map((w) => (planned.has(w.key) ? { ...w, ...planned.get(w.key), planned: true } : w));
  const view = state.view === "affected" && !planned ? "all" : state.view;
  const found = workloads.filter(matcher(state));

  show("views",
    Object.entries(views).filter(([name]) => planned || name !== "affected").map(([name, { title, keeps }]) =>
      button("view", name, { "aria-pressed": String(name === view) }, title, h("b", null, number(found.filter(keeps).length)))),
    state.member && button("member", state.member, { "aria-pressed": "true", title: "Show all members' workloads" },
      `In ${state.member} ×`),
    state.application && button("application", state.application, { "aria-pressed": "true", title: "Show all applications' workloads" },
      `Part of ${state.application.split("/").at(-1)} ×`));

  const rows = found.filter(views[view].keeps).sort((a, b) => severity[a.health] - severity[b.health]);
  const lastPage = Math.max(0, Math.ceil(rows.length / pageSize) - 1);
  state.page = Math.min(state.page, lastPage);
  const first = state.page * pageSize;
  const page = rows.slice(first, first + pageSize);
  // The row that has the focus stays, even if an update has sorted it onto another page or out of the view.
  const focused = document.activeElement.closest("#workload-table tbody[data-key]")?.dataset.key;
  if (focused && !page.some((w) => w.key === focused)) page.push(...workloads.filter((w) => w.key === focused));

  const names = columns.length > 0 && columns.length <= maxColumns ? columns : null;
  show("workload-table", page.length === 0 ? emptyMessage(workloads) : h("table.workloads", null,
    h("thead", null, h("tr", null,
      h("th.who", { scope: "col" }, "Workload"),
      h("th.state", { scope: "col" }, "State"),
      (names ?? ["Replicas by member"]).map((name) => h("th", { scope: "col", title: name }, name)))),
    page.map((workload) => row(workload, names, state))));
  show("legend", legend(Boolean(planned)));
  show("pages", lastPage > 0 && [
    h("span", { role: "status" }, `${number(first + 1)}–${number(Math.min(first + pageSize, rows.length))} of ${number(rows.length)}`),
    button("page", -1, { "aria-disabled": String(state.page === 0) }, "Previous"),
    button("page", 1, { "aria-disabled": String(state.page === lastPage) }, "Next"),
  ]);
}

function matcher({ filter, member, application }) {
  const words = filter.toLowerCase().split(/\s+/).filter(Boolean);
  return (workload) => {
    if (member && !workload.shares.some((share) => share.member === member && size(share) > 0)) return false;
    if (application && application !== applicationKey(workload.namespace, workload.application?.name ?? "")) return false;
    return words.every((word) => searchText(workload).includes(word));
  };
}

const searchTexts = new WeakMap();

function searchText(workload) {
  if (!searchTexts.has(workload)) {
    const shares = workload.shares.filter((share) => size(share) > 0);
    const reasons = [...new Set([workload.reason, ...shares.map((share) => share.reason)])];
    const parts = [workload.key, workload.application?.name, ...shares.map((share) => share.member), ...reasons, ...reasons.map(splitCamelCase)];
    searchTexts.set(workload, parts.join(" ").toLowerCase());
  }
  return searchTexts.get(workload);
}

const emptyMessage = (workloads) =>
  h("p.empty", null, workloads.length > 0
    ? "No workload matches."
    : ["No workload yet. Apply a FleetDeployment, or convert a manifest with ", h("code", null, "shoal import"), "."]);

/** The one line that best says what is wrong, if anything is. */
function problemOf({ health, message, notSurvivable, planned, rollout, shares }) {
  if (health === "good") return notSurvivable;
  const waiting = shares.filter((share) => share.unknown || share.pending);
  if (health !== "bad" && !planned && waiting.length > 0) return waiting.map((share) => `${share.member}: ${share.message}`).join("; ");
  // A rollout that goes well has its own card.
  return rollout && health === "busy" ? notSurvivable : message;
}

function row(workload, names, state) {
  const open = state.open.has(workload.key);
  const problem = problemOf(workload);
  const span = 2 + (names?.length ?? 1);
  return h(`tbody${open ? ".open" : ""}`, { "data-key": workload.key },
    h("tr", null,
      h("th.who", { scope: "row" },
        button("open", workload.key, { class: "name", "aria-expanded": String(open), title: workload.name }, workload.name),
        h("span.facts", null, `${workload.namespace} · ${workload.nativeKind}`),
        workload.application && h("span.facts.part-of", { title: describeMembership(workload.application) }, `part of ${workload.application.name}`)),
      h("td.state", null,
        badge(workload.health, splitCamelCase(workload.reason)),
        h("span.facts", null, `${number(workload.ready)} of ${number(workload.desired)} ${workload.planned ? "placed" : "ready"}`)),
      names
        ? names.map((name) => cell(workload.shares.find((share) => share.member === name), name, state))
        : h("td", null, shareList(workload, state))),
    !open && problem && h("tr.problem", null, h("td"), h("td", { colspan: span - 1 }, h("p", { title: problem }, problem))),
    open && h("tr.details", null, h("td", { colspan: span }, details(workload))));
}

function shareClass(share, name, state) {
  const lost = state.whatIf.lose.has(name) ? ".selected" : "";
  return `.share${lost}${share && size(share) > 0 ? "" : ".idle"}`;
}

const cell = (share, name, state) =>
  h(`td${shareClass(share, name, state)}`, { "data-member": name, title: share?.message }, share && shareView(share));

function shareList(workload, state) {
  const rank = (share) => (share.member === state.member ? 0 : needsAttention(share) ? 1 : 2);
  const shares = workload.shares.filter((share) => size(share) > 0).sort((a, b) => rank(a) - rank(b));
  const more = shares.length - maxSharesInRow;
  return h("div.shares", null,
    shares.slice(0, maxSharesInRow).map((share) =>
      h(`div${shareClass(share, share.member, state)}`, { "data-member": share.member, title: share.message },
        h("span.where", null, share.member), shareView(share))),
    more > 0 && h("span.facts", null, `+${pluralize(more, "member")}`));
}

const placements = { FleetApplication: "The application's placement applies.", Workload: "The workload's own placement applies." };

const describeMembership = ({ name, placement }) =>
  `Part of the application ${name}. ${placements[placement] ?? "No placement applies yet, so it is left as it is."}`;

function details(workload) {
  const facts = [workload.policy && `Policy ${workload.policy}`, ...(workload.images ?? [])].filter(Boolean);
  return [
    h("p", null, workload.message),
    workload.application && h("p.membership", null, describeMembership(workload.application)),
    workload.notSurvivable && h("p", null, `Not survivable: ${workload.notSurvivable}`),
    workload.shares.length > 0 && h("dl", null, workload.shares.map((share) => [
      h("dt", null, share.member),
      h("dd", null, h("b", null, figure(share))),
      h("dd", null, describeShare(share)),
      h("dd", null, h("b", null, splitCamelCase(share.reason))),
      h("dd", null, share.message),
    ])),
    h("p.facts", null, facts.join(" · ")),
  ];
}
