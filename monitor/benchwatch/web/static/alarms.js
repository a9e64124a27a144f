// Each alarm that is not at rest: its evidence, its advice, and what can be done about it.
import { isSounding } from "banner";
import { probabilities } from "connection";
import { chance, faultWords, moment, number, words } from "format";
import { useState } from "hooks";
import { html, Panel, Table } from "view";

const STATES = { // in the order shown
  unacked: "Not acknowledged",
  acked: "Acknowledged",
  rtn_unacked: "Cleared, not acknowledged",
  shelved: "Shelved",
  suppressed: "Suppressed",
  out_of_service: "Out of service",
};
const SHELVES = { "15m": "15 min", "1h": "1 hour", "8h": "8 hours" };

export function Alarms({ feed, send, propose }) {
  const rank = ({ state }) => Object.keys(STATES).indexOf(state);
  // Acknowledging must not move a card, or a second click would land on another alarm.
  const alarms = feed.alarms.toSorted((a, b) => Math.max(rank(a), 1) - Math.max(rank(b), 1) || a.raised - b.raised);
  return html`<${Panel} id="alarms" title="Alarms">
    ${alarms.map((alarm) => html`<${Alarm} key=${alarm.id} ...${{ alarm, feed, send, propose }} />`)}
    ${!alarms.length && html`<p class="note">None. An alarm appears here with its evidence and advice.</p>`}
  <//>`;
}

function Alarm({ alarm, feed, send, propose }) {
  const { id, state, fault_state, probability, raised, shelved_until } = alarm;
  const [shelf, setShelf] = useState("1h");
  const act = (verb, extra) => () => send(verb, { alarm: id, ...extra });
  const lane = feed.layout.lanes.find(({ fault }) => fault === id);
  const label = (faults) => () => {
    const draft = { ...extent(feed, alarm, Object.keys(faults).length > 0), faults };
    // A label calls every other fault healthy, so where another alarmed too, a person checks it.
    const isOther = (span) => span.alarm !== id && feed.layout.lanes.some((l) => l.state && l.fault === span.alarm);
    const shared = feed.spans.some((s) => isOther(s) && s.start < draft.end && (s.end ?? Infinity) > draft.start);
    // So too where the fault has several states, since the likeliest may have changed on the way.
    const isGraded = id in faults && feed.layout.lanes.filter(({ fault }) => fault === id).length > 1;
    return shared || isGraded ? propose({ ...draft, shared }) : send("label", draft);
  };
  // The evidence changes with each step, so it comes last, where it moves no button.
  return html`<article class="alarm ${isSounding(alarm) ? "sounding" : ""}" aria-label=${words(id)}>
    <h3>
      <span>${isSounding(alarm) && "▲ "}${faultWords(id, fault_state)}</span>
      ${alarm.active && probability != null && html`<span>${chance(probability)}</span>`}
    </h3>
    <p class="note">
      <b>${STATES[state]}${shelved_until && ` until ${moment(shelved_until)}`}</b> · ${alarm.severity} severity
      ${raised != null && ` · raised ${moment(raised)}`}
    </p>
    ${!lane?.state && html`<p>${alarm.message}</p>`}
    ${alarm.advice && html`<p class="advice">${alarm.advice}</p>`}
    <div class="tools">
      ${state.endsWith("unacked") && html`<button class="primary" onClick=${act("ack")}>Acknowledge</button>`}
      ${state === "out_of_service" ? html`<button onClick=${act("enable")}>Return to service</button>`
        : state === "shelved" ? html`<button onClick=${act("unshelve")}>Unshelve</button>`
        : html`<span class="joined">
          <button onClick=${act("shelve", { duration: shelf })}>Shelve</button>
          <select aria-label="Time on the shelf" onChange=${(event) => setShelf(event.target.value)}>
            ${Object.entries(SHELVES).map(([value, text]) =>
              html`<option value=${value} selected=${value === shelf}>${text}</option>`)}
          </select>
        </span>`}
    </div>
    ${lane && raised != null && html`<div class="tools">
      ${lane.state
        ? html`<button onClick=${label({ [id]: fault_state ?? lane.state })}>Confirm fault</button>`
        : html`<button onClick=${() => propose({ ...extent(feed, alarm, true), naming: true })}>Name the fault</button>`}
      <button onClick=${label({})}>Call it healthy</button>
    </div>`}
    ${alarm.evidence.length > 0 && html`<${Evidence} evidence=${alarm.evidence} />`}
  </article>`;
}

// From the onset to now, or to the clear. A fault's range leaves out the tail in which the alarm
// only waited out its off-delay, since those steps are healthy.
function extent({ series, spans, layout }, { id, onset, raised, active, time }, faulty) {
  const start = onset ?? raised;
  const times = series.time;
  const end = active ? times.at(-1) : (spans.findLast((span) => span.alarm === id)?.end ?? time);
  const own = layout.lanes.filter((lane) => lane.fault === id).map((lane) => probabilities(series, lane));
  const likely = (t, at) => t >= start && t <= end && own.reduce((sum, values) => sum + values[at], 0) >= 0.5;
  return { start, end: (faulty && times.findLast(likely)) || end };
}

function Evidence({ evidence }) {
  const heaviest = Math.max(...evidence.map(({ weight }) => Math.abs(weight)), 1e-9);
  const rows = evidence.map(({ sensor, observed, expected, unit, weight }) => [
    html`<span title=${sensor}>${words(sensor)}</span>`,
    html`<b>${typeof observed === "number" && expected != null && (observed < expected ? "↓" : "↑")}${number(observed)}</b>`,
    html`${number(expected)} <span class="note">${unit}</span>`,
    weight != null && html`<span class="weight" style=${{ "--share": Math.max(weight, 0) / heaviest }}
      title="Weight of evidence, in nats">${weight.toFixed(1)}</span>`,
  ]);
  return html`<${Table} kind="evidence" head=${["Evidence", "Read", "Expected", "Weight"]} rows=${rows} />`;
}
