// The bench's state, to be read from across the room.
import { moment } from "clock";
import { count, duration, faultWords, words } from "format";
import { useEffect } from "hooks";
import { html } from "view";

// Tone, headline and explanation. Only "monitoring" may look like health.
const STATES = {
  monitoring: ["calm", "✓ No alarms", "Monitoring"],
  learning: ["neutral", "Learning", "No diagnosis until it knows what health looks like. Hard limits still alarm."],
  idle: ["neutral", "Engine off", "Diagnosis resumes when the engine runs."],
  unfamiliar: ["doubt", "? Unfamiliar operating point", "No diagnosis: the model has not seen the engine run like this."],
  no_data: ["doubt", "✕ No data", "No usable readings are arriving, so there is no diagnosis."],
};
const LINKS = { connecting: "Connecting…", stopped: "✕ Daemon stopped", lost: "✕ Connection lost" };

export const isSounding = ({ state }) => state === "unacked" || state === "acked";

const SEVERITIES = ["critical", "high", "medium", "low"];
export const bySeverity = (a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity) || a.raised - b.raised;

function describe({ link, heard, status, silence, alarms = [] }) {
  const sounding = alarms.filter(isSounding).sort(bySeverity);
  const names = sounding.slice(0, 3).map(({ id, fault_state }) => faultWords(id, fault_state));
  const named = names.join(" · ") + (sounding.length > 3 ? ` · ${sounding.length - 3} more` : "");
  if (link !== "live") {
    const since = heard ? `Nothing here is current. Last heard at ${moment(heard)}` : "Waiting for the daemon";
    return ["doubt", LINKS[link], since + (named ? `, with alarms: ${named}.` : ".")];
  }
  const [tone, headline, explanation] = STATES[status.state];
  const age = status.state === "no_data" && silence ? ` The last came ${duration(silence)} ago.` : "";
  if (named && status.state === "no_data") return [tone, headline, `${explanation}${age} ▲ Alarms: ${named}.`];
  const state = tone === "calm" ? explanation : `${headline}. ${explanation}`;
  if (named) return ["alarm", `▲ ${named}`, `${count(sounding.length, "alarm")} · ${state}`];
  const hidden = alarms.filter((alarm) => alarm.active).map(({ id, state }) => `${words(id)} (${words(state)})`);
  if (tone === "calm" && hidden.length) return ["neutral", `${count(hidden.length, "alarm")} silenced`, hidden.join(" · ")];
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
    .map(([state, own]) => html`<b class="silenced">${own.length} ${words(state)}</b>`);
  useEffect(() => { document.title = `${headline} · ${bench}`; }, [headline, bench]);
  return html`<header class="banner tone-${tone}">
      <div>
        <h1 role="alert" title=${headline}>${headline}</h1>
        <p title=${explanation}>${silenced}${explanation}</p>
      </div>
      <p class="bench">
        <b>${bench}</b>
        <span>${time != null && `Data as of ${moment(time)}`}</span>
        <span>${version != null && `Model version ${version}${hold?.held ? ` (held; the latest is ${hold.latest})` : ""}, baseline ${status.baseline}`}</span>
      </p>
    </header>`;
}

// At the foot of the window, where they move nothing.
export const Problems = ({ problems }) =>
  html`<div class="problems">${problems.map((problem) => html`<p class="problem" role="alert">! ${problem}</p>`)}</div>`;
