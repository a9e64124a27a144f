// Each alarm that is not at rest: its evidence, its advice, and what can be done about it.
import { bySeverity, isSounding } from "banner";
import { moment } from "clock";
import { CAUSES, chance, duration, faultWords, laneSeries, number, sentence, signed, truth, words } from "format";
import { useState } from "hooks";
import { retract } from "lists";
import { Action, SteadyList } from "steady";
import { covers } from "strips";
import { html, Panel, Table } from "view";

const STATES = {
  unacked: "Not acknowledged",
  acked: "Acknowledged",
  rtn_unacked: "Cleared, not acknowledged",
  shelved: "Shelved",
  suppressed: "Suppressed",
  out_of_service: "Out of service",
};
const SHELVES = { "15m": "15 min", "1h": "1 hour", "8h": "8 hours" };

export function Alarms({ operator, setOperator, ...context }) {
  const group = (alarm) => (isSounding(alarm) ? 0 : alarm.state === "rtn_unacked" ? 1 : 2);
  const alarms = context.feed.alarms.toSorted((a, b) => group(a) - group(b) || bySeverity(a, b));
  const waiting = alarms.filter(({ state }) => state.endsWith("unacked")).map(({ id }) => id);
  const tools = html`<${Action} enabled=${waiting.length > 0} act=${() => context.send("ack", { alarm: waiting })}>Acknowledge all<//>
    <input aria-label="Your name" placeholder="Your name" size="11" maxlength="100"
    value=${operator} onInput=${(event) => setOperator(event.target.value)} />`;
  return html`<${Panel} id="alarms" title="Alarms" tools=${tools}>
    <${SteadyList} class="cards" items=${alarms} keyOf=${({ id }) => id}
      row=${(alarm, gone) => html`<${Alarm} ...${{ ...context, alarm, gone }} />`} />
    ${!alarms.length && html`<p class="note">None. An alarm appears here with its evidence and advice.</p>`}
  <//>`;
}

// Every button has a place of its own, above all that changes in length.
function Alarm({ gone, ...context }) {
  const { alarm, view, send } = context;
  const { id, state, fault_state, probability, raised, shelved_until } = alarm;
  const [shelf, setShelf] = useState("1h");
  const act = (verb, extra) => () => send(verb, { alarm: id, ...extra });
  const lane = view.lanes.find(({ fault }) => fault === id), sounding = isSounding(alarm) && !gone;
  const [verb, text] = { shelved: ["unshelve", "Unshelve"], out_of_service: ["enable", "Return to service"] }[state] ?? [];
  return html`<article class="alarm ${sounding ? "sounding" : ""}" aria-label=${words(id)}>
    <h3>
      <span title=${faultWords(id, fault_state)}>${sounding && "▲ "}${faultWords(id, fault_state)}</span>
      ${alarm.active && !gone && probability != null && html`<span>${chance(probability)}</span>`}
    </h3>
    <p class="note line">
      <b>${gone ? "Back to normal" : STATES[state]}${shelved_until && ` until ${moment(shelved_until)}`}</b> · ${alarm.severity}
      ${raised != null && ` · raised ${moment(raised)}`}
    </p>
    <div class="actions">
      <${Action} class="primary" enabled=${state.endsWith("unacked")} act=${act("ack")}>Acknowledge<//>
      <${Action} act=${verb ? act(verb) : act("shelve", { duration: shelf })}>${text ?? "Shelve"}<//>
      <select aria-label="Time on the shelf" onChange=${(event) => setShelf(event.target.value)}>
        ${Object.entries(SHELVES).map(([value, text]) => html`<option value=${value} selected=${value === shelf}>${text}</option>`)}
      </select>
    </div>
    ${lane && raised != null && html`<${Labelling} ...${context} lane=${lane} />`}
    ${!lane?.state && !alarm.suspects.length && html`<p>${sentence(alarm.message)}</p>`}
    <${Findings} ...${alarm} />
    ${alarm.advice && html`<p class="advice">${alarm.advice}</p>`}
    ${alarm.evidence.length > 0 && html`<${Evidence} alarm=${alarm} />`}
  </article>`;
}

const isWhole = ({ assumed, teaches, rezeroes }) => !assumed && !rezeroes.length && !Object.keys(teaches).length;

function Labelling({ alarm, lane, view, spans, labels, given, send, propose }) {
  const { id, fault_state, raised } = alarm, card = `${id} ${raised}`;
  const speaksOfIt = ({ faults }) => !lane.state || id in faults || truth(faults) === "healthy";
  const own = labels.find((label) => label.id === given[card]);
  const done = own ?? labels.find((label) => isWhole(label) && covers(label, raised) && speaksOfIt(label));
  const label = (faults) => () => {
    const draft = { ...extent(view, spans, alarm, id in faults), faults };
    // Where another fault alarmed too, a person says which were real.
    const isOther = (span) => span.alarm !== id && view.lanes.some((l) => l.state && l.fault === span.alarm);
    const shared = spans.some((s) => isOther(s) && s.start < draft.end && (s.end ?? Infinity) > draft.start);
    // So too where the fault has several states, since the likeliest may have changed on the way.
    const isGraded = id in faults && view.lanes.filter(({ fault }) => fault === id).length > 1;
    return shared || isGraded ? propose({ ...draft, shared, card }) : send("label", draft, card);
  };
  const naming = () => propose({ ...extent(view, spans, alarm, true), naming: true, card });
  return html`<div class="actions">
      <${Action} enabled=${!done} act=${lane.state ? label({ [id]: fault_state ?? lane.state }) : naming}>
        ${lane.state ? "Confirm fault" : "Name the fault"}<//>
      <${Action} enabled=${!done} act=${label({})}>Call it healthy<//>
      <${Action} enabled=${done != null} act=${() => (own ? send("retract", { label: own.id }) : retract(done, send))}>Undo label<//>
    </div>
    <p class="line ${done ? "" : "note"}">${done
      ? `✓ Labelled ${truth(done.faults)}${done.end == null ? "" : ` for ${duration(done.end - done.start)}`} by ${done.by}`
      : "A label teaches the model what this was."}</p>`;
}

// From the onset to now, or to the clear. A fault's range leaves out the tail in which the alarm
// only waited out its off-delay, since those steps are healthy.
function extent({ series, lanes, newest }, spans, { id, onset, raised, active, time }, faulty) {
  const start = onset ?? raised;
  const end = active ? newest : (spans.find((span) => span.alarm === id && span.start === raised)?.end ?? time);
  const own = lanes.filter((lane) => lane.fault === id).map((lane) => series[laneSeries(lane)] ?? []);
  const likely = (t, at) => t >= start && t <= end && own.reduce((sum, values) => sum + values[at], 0) >= 0.5;
  return { start, end: (faulty && series.time.findLast(likely)) || end };
}

function Findings({ size, unit, evidence, suspects, candidates }) {
  const rows = suspects.map(({ sensor, cause, size, unit, probability }) =>
    [words(sensor), size == null ? "off" : html`<b>${signed(size, unit)}</b>`, CAUSES[cause], chance(probability)]);
  const likely = Object.entries(candidates).map(([fault, p]) => `${words(fault)} ${chance(p)}`);
  return html`${rows.length ? html`<${Table} kind="suspects" head=${["Suspect", "Size", "Cause", "Chance"]} rows=${rows} />`
      : size != null && html`<p class="size">Size: ${evidence[0] && words(evidence[0].sensor)} <b>${signed(size, unit)}</b></p>`}
    ${likely.length > 0 && html`<p class="candidates">It could be: ${likely.join(", ")}</p>`}`;
}

function Evidence({ alarm: { id, evidence } }) {
  const heaviest = Math.max(...evidence.map(({ weight }) => Math.abs(weight)), 1e-9);
  const isWeighed = evidence.some(({ weight }) => weight != null);
  const rows = evidence.map(({ sensor, observed, expected, unit, weight }) => [
    html`<span title=${sensor}>${words(sensor)}</span>`,
    html`<b>${typeof observed === "number" && expected != null && (observed < expected ? "↓" : "↑")}${number(observed)}</b>`,
    html`${number(expected)} <span class="note">${unit}</span>`,
    weight != null && html`<span class="weight" style=${{ "--share": Math.max(weight, 0) / heaviest }}>${weight.toFixed(1)}</span>`,
  ]);
  const head = ["Evidence", "Read", id.startsWith("limit.") ? "Limit" : "Expected", isWeighed && "Weight"];
  return html`<${Table} kind="evidence" head=${head} rows=${rows} />
    ${isWeighed && html`<p class="note">Weight is in nats: each 2.3 is tenfold evidence.</p>`}`;
}
