// The labels that were given, and the alarms that were raised.
import { moment } from "clock";
import { answerWords, count, duration, evidenceWords, faultWords, labelWords, words } from "format";
import { Action, SteadyList } from "steady";
import { html, Panel } from "view";

const shortfall = ({ total, latest }, noun) => total > latest.length && `the latest ${latest.length} of ${count(total, noun)}`;

export const retract = (label, send) =>
  confirm(`Retract "${labelWords(label)}"? The model relearns without it.`) && send("retract", { label: label.id });

export function Labels({ labels, send }) {
  const row = (label) => {
    const { id, start, end, by, note, assumed, teaches } = label, taught = Object.keys(teaches).map(words);
    return html`<div>
      <b>${labelWords(label)}</b>${assumed && " No person has confirmed it."}
      <p class="note">${moment(start)}, ${end == null ? "still open" : `for ${duration(end - start)}`} · ${by}</p>
      <p title=${taught.join(", ")}>${note}${taught.length > 0 && ` (teaches ${count(taught.length, "sensor")})`}</p>
    </div>
    <div class="tools">
      ${assumed && html`<${Action} act=${() => send("confirm", {})}>Confirm all<//>`}
      ${end == null && html`<${Action} act=${() => send("close", { label: id })}>End now<//>`}
      <${Action} act=${() => retract(label, send)}>Retract<//>
    </div>`;
  };
  return html`<${Panel} id="labels" title="Labels" note=${labels.total ? shortfall(labels, "label") : "None yet"}>
    <${SteadyList} class="entries" items=${labels.latest} keyOf=${({ id }) => id} row=${row} />
  <//>`;
}

export function PastAlarms({ alarms, view: { windows, look, newest }, download }) {
  function show({ onset, cleared }) {
    const end = cleared ?? newest, seconds = windows.find((size) => size > 2 * (end - onset)) ?? windows.at(-1);
    look(seconds, end + seconds / 4);
    document.getElementById("timeline").scrollIntoView();
  }
  const row = (episode) => {
    const { alarm, fault_state, raised, cleared, answers } = episode;
    return html`<div>
        <b>${faultWords(alarm, fault_state)}</b>
        <p class="note">${moment(raised)}, ${cleared == null ? "not cleared" : `for ${duration(cleared - raised)}`}
          ${" · "}${answers.map(answerWords).join(", ") || "not answered"}</p>
        <p>${evidenceWords(episode)}</p>
      </div>
      <div class="tools">
        <${Action} act=${() => show(episode)}>Show<//>
        <${Action} act=${() => download({ alarm, raised })}>Download<//>
      </div>`;
  };
  return html`<${Panel} id="past" title="Past alarms" note=${alarms.total ? shortfall(alarms, "alarm") : "None in the record"}>
    <${SteadyList} class="entries" items=${alarms.latest} keyOf=${({ alarm, raised }) => `${alarm} ${raised}`} row=${row} />
  <//>`;
}
