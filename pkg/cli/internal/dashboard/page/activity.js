// Rollouts and migrations.
import { h, show } from "./dom.js";
import { age, badge, bar, button, compare, pluralize, number, severity, splitCamelCase } from "./format.js";

const maxCards = 6;
const maxFinished = 3;
const maxNamedMembers = 8;

const healthOf = {
  Progressing: "busy", Paused: "warning", Partitioned: "busy", Halted: "bad", RolledBack: "bad",
  Pending: "busy", Running: "busy", Succeeded: "good", Failed: "bad",
};
const finished = (migration) => migration.phase === "Succeeded" || migration.phase === "Failed";

export function showActivity(state, { workloads }) {
  const migrations = [...state.migrations.values()].sort((a, b) => compare(b.created, a.created));
  const active = [
    ...workloads.filter((w) => w.rollout).map((w) => ({ phase: w.rollout.phase, card: () => rolloutCard(w) })),
    ...migrations.filter((m) => !finished(m)).map((m) => ({ phase: m.phase, card: () => migrationCard(m) })),
  ].sort((a, b) => severity[healthOf[a.phase]] - severity[healthOf[b.phase]]);
  const ended = migrations.filter(finished).slice(0, maxFinished);

  show("activity-list",
    active.length === 0 && h("p.empty", null, "No rollout or migration."),
    (state.allActivity ? active : active.slice(0, maxCards)).map(({ card }) => card()),
    active.length > maxCards && button("allActivity", "", { class: "plain", "aria-expanded": String(state.allActivity) },
      state.allActivity ? "Show fewer" : `Show all ${number(active.length)}`),
    ended.length > 0 && h("p.subheading", null, "Recently finished"),
    ended.map(migrationCard));
}

const card = (key, title, phase, facts, ...body) =>
  h("article.card", { "data-key": key },
    h("div.line", null, h("h3", { title }, title), badge(healthOf[phase] ?? "busy", splitCamelCase(phase))),
    h("p.facts", null, facts),
    body);

function rolloutCard({ key, namespace, name, desired, rollout }) {
  const steps = [["done", "updated"], ["updating", "updating"], ["waiting", "waiting"]]
    .map(([step, words]) => ({ step, words, members: rollout[step] ?? [] }));
  const few = steps.flatMap(({ members }) => members).length <= maxNamedMembers;
  return card(key, name, rollout.phase, `Rollout in ${namespace} · ${age(rollout.started)}`,
    h("div.gauge.progress", null, bar(rollout.updated / desired), h("span", null, `${number(rollout.updated)} of ${number(desired)} updated`)),
    h("ol.steps", null, steps.map(({ step, words, members }) =>
      (few || members.length <= 1 ? members : [pluralize(members.length, "member")])
        .map((who) => h(`li.${step}`, null, who, h("span", null, words))))),
    rollout.message && h("p.note", null, rollout.message));
}

function migrationCard(migration) {
  const { key, namespace, name, created, spec, phase, message, steps = [] } = migration;
  const what = spec.workload
    ? `${pluralize(spec.replicas ?? 1, "replica")} of ${spec.workload.name}: ${spec.from.cluster} → ${spec.to.cluster}`
    : `Pod ${spec.from.pod} in ${spec.from.cluster} → node ${spec.to.node}`;
  return card(key, name, phase, `Migration in ${namespace} · ${age(created)}`,
    h("p", null, what),
    !finished(migration) && steps.length > 0 && h("ol.steps", null, steps.map((step) =>
      h("li.done", { title: step.message }, splitCamelCase(step.name), h("span", null, `${age(step.time)} ago`)))),
    message && phase !== "Succeeded" && h("p.note", null, message));
}
