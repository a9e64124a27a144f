// The report of a replay.
import { Calibration, Confusion } from "agreement";
import { count, duration, number, percent, words } from "format";
import { Network, summary } from "network";
import { AlarmList, Overview, stamp } from "overview";
import { render } from "preact";
import { html, Panel, Table } from "view";

const report = JSON.parse(document.getElementById("data").textContent);
const sum = (values) => values.reduce((total, value) => total + value, 0);

function Report({ bench, logs, rows, step, timeline, scores, version, totals }) {
  const names = logs.slice(0, 5).map(([name]) => name).join(", ") + (logs.length > 5 ? ` and ${logs.length - 5} more` : "");
  const period = timeline && logs.length === 1 && ` · ${stamp(timeline.times[0])} to ${stamp(timeline.end)}`;
  return html`<main>
    <header class="title">
      <p class="note">benchwatch replay report</p>
      <h1>${bench}</h1>
      <p>${names} · ${count(rows, "step")} of ${duration(step)}${period}${timeline?.end > 1e8 && " · times in UTC"}</p>
    </header>
    <${Figures} ...${report} />
    ${timeline && html`<${Overview} ...${report} />`}
    ${scores && html`<div class="pair"><${Detections} ...${scores} /><${Calibration} ...${scores} /></div>
      <${Confusion} ...${scores} />`}
    ${totals.length > 0 && html`<${AlarmList} ...${report} />`}
    ${version?.nodes.length > 0 && html`<${Panel} id="model" title="Network, version ${version.number}"
      note=${summary(version)}><${Network} version=${version} /><//>`}
  </main>`;
}

function Figures({ rows, step, states, totals, scores }) {
  const raised = sum(totals.map(([, times]) => times));
  const others = Object.entries(states).filter(([state]) => state !== "monitoring")
    .map(([state, steps]) => `${words(state)} ${percent(steps / rows)}`);
  const figures = [
    ...(scores ? scored(scores) : [["Scores", "No labels", "Label the log for delays, misses and false alarms"]]),
    ["Alarms", raised.toLocaleString("en"), `in ${duration(rows * step)}`],
    ["Time with a diagnosis", percent(rows ? (states.monitoring ?? 0) / rows : null), others.join(", ") || "every step"],
  ];
  return html`<dl class="figures">${figures.map(([name, value, detail]) => html`<div class="panel">
    <dt>${name}</dt><dd>${value}</dd><dd class="note">${detail}</dd>
  </div>`)}</dl>`;
}

function scored({ detections, verdicts, healthy_hours: hours, healthy_hours_in_alarm, right, diagnosed }) {
  const [episodes, missed] = ["episodes", "missed"].map((key) => sum(detections.map((row) => row[key])));
  const alarms = verdicts.false ?? 0;
  return [
    ["Fault episodes detected", `${episodes - missed} of ${episodes}`,
      `${missed} missed; ${count(verdicts["wrong fault"] ?? 0, "alarm")} for a wrong fault`],
    ["False alarms per hour", number(hours ? alarms / hours : null, 2), hours
      ? `${alarms} in ${duration(3600 * hours)} of health, ${percent(healthy_hours_in_alarm / hours)} of it in alarm`
      : "no diagnosed step is labelled healthy"],
    ["Steps diagnosed right", diagnosed ? `${(Math.floor((1000 * right) / diagnosed) / 10).toFixed(1)}%` : "–",
      `of ${diagnosed.toLocaleString("en")} labelled and diagnosed`],
  ];
}

function Detections({ detections }) {
  const rows = detections.map(({ name, is_known, episodes, missed, median_delay, longest_delay }) => [
    html`${words(name)} ${!is_known && html`<span class="note">unknown to the model</span>`}`,
    episodes, missed ? html`<b>${missed}</b>` : 0, duration(median_delay), duration(longest_delay),
  ]);
  return html`<${Panel} id="detection" title="Detection" note="From the start of a label to an alarm that names it">
    ${rows.length ? html`<${Table} head=${["Fault", "Episodes", "Missed", "Median delay", "Longest delay"]} rows=${rows} />`
      : html`<p class="note">No step is labelled faulty.</p>`}
  <//>`;
}

render(html`<${Report} ...${report} />`, document.getElementById("app"));
