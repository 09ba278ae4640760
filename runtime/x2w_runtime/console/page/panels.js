// Writes the state into the console's page.

import { byId, element, setText } from "./elements.js";
import { figure, outcome, standing, timer } from "./wording.js";

const SEATS = { yours: "You have the controls", free: "The controls are free", taken: "Another viewer controls" };
const drawn = new Map();

function setList(id, items, row) {
  const summary = JSON.stringify(items);
  if (drawn.get(id) !== summary) byId(id).replaceChildren(...items.map(row));
  drawn.set(id, summary);
}

function step({ task, subtask: { name, number, count } }) {
  return [task, `sub-task ${number} of ${count}`, name !== task && name].filter(Boolean).join(" · ");
}

function episodeRow({ number, seconds, success, takeovers, fate }) {
  const cells = [`#${number}`, seconds, outcome(success), `${takeovers} takeover${takeovers === 1 ? "" : "s"}`, fate];
  return element("li", outcome(success), ...cells.map((text) => element("span", "", text)));
}

export function renderPanels(link) {
  const [{ kind, ...words }, state, view] = [standing(link), link.state, link.state?.view];
  const subtask = view?.subtask;
  const flags = { kind, seat: state?.seat ?? "free", driving: `${link.isDriving}`, policy: `${view?.has_policy}` };
  for (const [flag, value] of Object.entries(flags)) {
    if (document.body.dataset[flag] !== value) document.body.dataset[flag] = value;
  }
  const texts = {
    ...words,
    seat: state ? `${SEATS[state.seat]}\n${state.viewers} watching` : "",
    step: view ? step(view) : "Sub-task",
    prompt: subtask?.prompt ?? "–",
    notes: subtask?.notes ?? "",
    timer: subtask ? timer(subtask) : "",
    "round-trip": figure(view?.round_trip_ms, " ms"),
    "policy-rate": figure(view?.rates_hz.policy, " Hz"),
    "command-rate": figure(view?.rates_hz.command, " Hz"),
    "control-rate": figure(view?.rates_hz.control, " Hz"),
    overruns: figure(view?.overruns),
  };
  for (const [id, text] of Object.entries(texts)) setText(id, text);
  byId("progress").value = subtask?.time_limit_s ? (subtask.seconds / subtask.time_limit_s).toFixed(2) : 0;

  const alerts = (view?.problems ?? []).map((problem) => ["problem", problem]);
  if (view) alerts.push(view.limit ? ["limit", `Limited by ${view.limit}`] : ["calm", "No limit is active"]);
  setList("alerts", alerts, ([className, text]) => element("li", className, text));
  if (!view) return;
  const episodes = view.episodes.map((episode) => ({ ...episode, seconds: figure(episode.seconds, " s") }));
  setList("episodes", episodes.reverse(), episodeRow);
}
