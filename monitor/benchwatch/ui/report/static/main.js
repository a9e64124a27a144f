// The report of a replay, or of a time that the daemon watched.
import { Calibration, Confusion } from "agreement";
import { STATE_WORDS, VERDICT_WORDS } from "bands";
import { setZone, zone } from "clock";
import { Coverage } from "coverage";
import { count, duration, number, percent, words } from "format";
import { Network, summary as modelSummary } from "network";
import { render } from "preact";
import { AllEffects } from "relatives";
import { Account, isDated, logTime, ReplayTimeline } from "replay";
import { ShiftLists, ShiftTimeline } from "shift";
import { Trends } from "trends";
import { html, Panel, Table } from "view";

const report = JSON.parse(document.getElementById("data").textContent);
const sum = (values) => values.reduce((total, value) => total + value, 0);
setZone(report.zone);

function Report({ summary, chart, timeline, account, version }) {
  const { scores } = summary;
  return html`<main>
    <${Title} ...${summary} />
    <${Figures} ...${report} />
    ${chart && html`<${ShiftTimeline} ...${report} /><${ShiftLists} ...${report} />`}
    ${timeline && html`<${ReplayTimeline} ...${report} />`}
    ${scores && html`<div class="pair"><${Detections} ...${scores} /><${Calibration} ...${scores} /></div>
      <${Confusion} ...${scores} />`}
    ${account?.length > 0 && html`<${Account} ...${report} />`}
    <${Trends} trends=${summary.trends} />
    ${version?.nodes.length > 0 && html`<${Panel} id="model" title="Network, version ${version.number}"
      note=${modelSummary(version)}><${Network} version=${version} /><${AllEffects} version=${version} /><//>`}
    ${version?.coverage && html`<${Coverage} coverage=${version.coverage} />`}
  </main>`;
}

function Title({ bench, logs, steps, start, end, labels }) {
  const names = logs.slice(0, 5).join(", ") + (logs.length > 5 ? ` and ${logs.length - 5} more` : "");
  const facts = [names, count(steps, "step"), start != null && logs.length < 2 && `${logTime(start)} to ${logTime(end)}`,
    isDated(end) && `times in ${zone()}`];
  const assumed = logs.length ? labels.find((label) => label.commissioning) : null;
  return html`<header class="title">
    <p class="note">benchwatch ${logs.length ? "replay report" : "report"}</p>
    <h1>${bench}</h1>
    <p>${facts.filter(Boolean).join(" · ")}</p>
    ${assumed && html`<p><b>${assumed.log} was taken as healthy from ${logTime(assumed.start)} for
      ${" "}${duration(assumed.end - assumed.start)}, to learn from. A fault in that time was learned as health.</b></p>`}
  </header>`;
}

function Figures({ summary: { hours_by_state: hours, hours_by_verdict: verdicts, scores, logs }, counts, totals }) {
  const whole = sum(Object.values(hours));
  const parts = (times, texts) => Object.entries(times).filter(([, own]) => own).sort((a, b) => b[1] - a[1])
    .map(([word, own]) => html`<p>${texts[word]}: ${duration(3600 * own)}</p>`);
  const raised = totals ? sum(totals.map(([, times]) => times)) : counts.alarms;
  const unscored = logs.length ? [["Scores", "No labels", "Label the log for delays, misses and false alarms"]] : [];
  const figures = [
    ...(scores ? scored(scores) : unscored),
    ["Alarms", raised.toLocaleString("en"), `in ${duration(3600 * whole)}`],
    ["Time with a diagnosis", percent(whole ? hours.monitoring / whole : null), parts(hours, STATE_WORDS)],
    ["Verdict OK", percent(whole ? verdicts.ok / whole : null), parts(verdicts, VERDICT_WORDS)],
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
