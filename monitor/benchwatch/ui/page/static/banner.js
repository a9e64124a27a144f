// The bench's state, to be read from across the room.
import { moment } from "clock";
import { count, duration, faultWords, sentence, words } from "format";
import { useEffect } from "hooks";
import { html } from "view";

// Tone, headline and explanation. Only the verdict "ok" may look like health.
const STATES = {
  monitoring: ["calm", "✓ No alarms", "Every sensor is judged."],
  learning: ["neutral", "Learning", "No diagnosis until it knows what health looks like. Hard limits still alarm."],
  idle: ["neutral", "Engine off", "Diagnosis resumes when the engine runs."],
  unfamiliar: ["doubt", "? Unfamiliar operating point", "No diagnosis: the model has not seen the engine run like this."],
  no_data: ["doubt", "✕ No data", "No usable readings are arriving, so there is no diagnosis."],
};
const LINKS = { connecting: "Connecting…", stopped: "✕ Daemon stopped", lost: "✕ Connection lost" };

export const isSounding = ({ state }) => state === "unacked" || state === "acked";

const SEVERITIES = ["critical", "high", "medium", "low"];
export const bySeverity = (a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity) || a.raised - b.raised;

// Such as "Not judged: oil level, mixture (silent)".
function unjudgedWords(unjudged) {
  const groups = [...Map.groupBy(Object.keys(unjudged), (sensor) => unjudged[sensor])].map(([reason, sensors]) =>
    `${sensors.length > 3 ? count(sensors.length, "sensor") : sensors.map(words).join(", ")} (${sentence(reason)})`);
  return groups.length ? `Not judged: ${groups.join("; ")}.` : "";
}

function stateOf({ state, verdict }, unjudged) {
  const [tone, headline, explanation] = STATES[state], blind = unjudgedWords(unjudged);
  if (state !== "monitoring" || verdict === "ok") return [tone, headline, `${explanation} ${blind}`.trim()];
  if (verdict === "unknown") return ["doubt", "? Nothing is judged", blind];
  return ["neutral", blind ? "No alarms, partly judged" : "No alarms yet", blind || "A reading is off, and an alarm may follow."];
}

const alarmWords = ({ id, fault_state, suspects }) =>
  faultWords(id, fault_state) + (suspects.length ? `: ${suspects.slice(0, 2).map(({ sensor }) => words(sensor)).join(", ")}` : "");

function describe({ link, heard, status, silence, unjudged, alarms = [] }) {
  const sounding = alarms.filter(isSounding).sort(bySeverity);
  const names = sounding.slice(0, 3).map(alarmWords);
  const named = names.join(" · ") + (sounding.length > 3 ? ` · ${sounding.length - 3} more` : "");
  if (link !== "live") {
    const since = heard ? `Nothing here is current. Last heard at ${moment(heard)}` : "Waiting for the daemon";
    return ["doubt", LINKS[link], since + (named ? `, with alarms: ${named}.` : ".")];
  }
  const [tone, headline, explanation] = stateOf(status, unjudged), isMonitoring = status.state === "monitoring";
  const age = status.state === "no_data" && silence ? ` The last came ${duration(silence)} ago.` : "";
  if (named && status.state === "no_data") return [tone, headline, `${explanation}${age} ▲ Alarms: ${named}.`];
  const state = isMonitoring ? unjudgedWords(unjudged) || "Monitoring" : `${headline}. ${explanation}`;
  if (named) return ["alarm", `▲ ${named}`, `${count(sounding.length, "alarm")} · ${state}`];
  const hidden = alarms.filter((alarm) => alarm.active).map(({ id, state }) => `${words(id)} (${words(state)})`);
  if (isMonitoring && hidden.length) return ["neutral", `${count(hidden.length, "alarm")} silenced`, hidden.join(" · ")];
  const unseen = alarms.filter((alarm) => alarm.state === "rtn_unacked").length;
  if (tone === "calm" && unseen) {
    return [tone, "✓ No active alarms", `Monitoring · ${count(unseen, "cleared alarm")} to acknowledge`];
  }
  return [tone, headline, explanation + age];
}

export function Banner({ feed, hold }) {
  const [tone, headline, explanation] = describe(feed);
  const { bench = "benchwatch", alarms = [], series, stored_until, status, version } = feed;
  const time = series?.time?.at(-1) ?? stored_until;
  const silenced = [...Map.groupBy(alarms, ({ state }) => state)].filter(([state]) => !state.endsWith("acked"))
    .map(([state, own]) => html`<b class="chip">${own.length} ${words(state)}</b>`);
  const chips = feed.link === "live" && html`<b class="chip verdict">Verdict: ${status.verdict}</b>
    ${status.baseline === "assumed" && version != null && html`<b class="chip assumed"
      title="Some of what the model takes for health was assumed by benchwatch. Confirm or retract it under Labels.">Health is assumed</b>`}`;
  useEffect(() => { document.title = `${headline} · ${bench}`; }, [headline, bench]);
  return html`<header class="banner tone-${tone}">
      <div>
        <h1 role="alert" title=${headline}>${headline}</h1>
        <p title=${explanation}>${chips}${silenced}${explanation}</p>
      </div>
      <p class="bench">
        <b>${bench}</b>
        <span>${time != null && `Data as of ${moment(time)}`}</span>
        <span>${version != null && `Model version ${version}${hold?.held ? ` (held; the latest is ${hold.latest})` : ""}`}</span>
      </p>
    </header>`;
}

// At the foot of the window, where they move nothing.
export const Problems = ({ problems }) =>
  html`<div class="problems">${problems.map((problem) => html`<p class="problem" role="alert">! ${problem}</p>`)}</div>`;
