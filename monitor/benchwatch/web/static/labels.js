// Telling the model what was true: the form for a new label, and the list of those given.
import { count, duration, localStamp, moment, truth, words } from "format";
import { useEffect, useRef, useState } from "hooks";
import { html, Panel } from "view";

const HEALTHY = "healthy", NEW = "new";

export function LabelForm({ draft, lanes, send, close }) {
  const known = lanes.filter((lane) => lane.state);
  const proposed = known.find(({ fault, state }) => draft.faults?.[fault] === state);
  const keyOf = ({ fault, state }) => `${fault}.${state}`;
  const [choice, choose] = useState(draft.naming ? NEW : proposed ? keyOf(proposed) : draft.faults ? HEALTHY : "");
  const first = useRef();
  useEffect(() => first.current.focus(), []);
  const field = (time) => localStamp(time).replace(" ", "T");

  async function submit(event) {
    event.preventDefault();
    const form = Object.fromEntries(new FormData(event.target));
    // An untouched field keeps its exact time, even in the hour that comes twice in autumn.
    const time = (end) => (field(draft[end]).startsWith(form[end]) ? draft[end] : new Date(form[end]) / 1000);
    const [fault, state = "present"] = (choice === NEW ? form.name : choice).split(".");
    const faults = choice === HEALTHY ? {} : { [fault]: state };
    if (await send("label", { start: time("start"), end: time("end"), faults, reason: form.note })) close();
  }

  return html`<form class="label-form" aria-label="New label" onSubmit=${submit}
    onKeyDown=${(event) => event.key === "Escape" && close()}>
    ${draft.shared && html`<p class="note">Another fault alarmed in this range. A fault that no label
      names counts as healthy, so label that one too if it was real.</p>`}
    <label>The engine was
      <select ref=${first} required value=${choice} onChange=${(event) => choose(event.target.value)}>
        <option value="" disabled>choose…</option>
        <option value=${HEALTHY}>healthy</option>
        ${known.map((lane) => html`<option value=${keyOf(lane)}>${words(lane.name)}</option>`)}
        <option value=${NEW}>a new fault…</option>
      </select>
    </label>
    ${choice === NEW && html`<label>Its name
      <input name="name" required pattern="[\\w\\-]+(\\.[\\w\\-]+)?" title="Letters, digits, _ and -" />
    </label>`}
    <label>From <input name="start" type="datetime-local" step="1" required defaultValue=${field(draft.start)} /></label>
    <label>To <input name="end" type="datetime-local" step="1" required defaultValue=${field(draft.end)} /></label>
    <label class="grow">Note <input name="note" maxlength="2000" /></label>
    <div class="tools">
      <button class="primary">Save label</button>
      <button type="button" onClick=${close}>Cancel</button>
    </div>
  </form>`;
}

export function Labels({ labels: { total, latest }, send, operator, setOperator }) {
  const note = total > latest.length ? `the latest ${latest.length} of ${count(total, "label")}` : "";
  const name = html`<input aria-label="Your name" placeholder="Your name" size="11" maxlength="100"
    value=${operator} onInput=${(event) => setOperator(event.target.value)} />`;
  return html`<${Panel} id="labels" title="Labels" note=${note} tools=${name}>
    <ul class="entries">
      ${latest.map(({ id, faults, start, end, by, note, assumed }) => html`<li key=${id}>
        <div>
          <b>${truth(faults)}</b>${assumed && " (assumed)"}
          <p class="note">${moment(start)}, ${end == null ? "still open" : `for ${duration(end - start)}`} · ${by}</p>
          <p>${note}</p>
        </div>
        <div class="tools">
          ${assumed && html`<button onClick=${() => send("confirm", {})}>Confirm</button>`}
          ${end == null && html`<button onClick=${() => send("close", { label: id })}>End now</button>`}
          <button onClick=${() => confirm(`Retract "${truth(faults)}"? The model relearns without it.`)
            && send("retract", { label: id })}>Retract</button>
        </div>
      </li>`)}
    </ul>
    ${!total && html`<p class="note">None yet. The model learns only from labelled time.</p>`}
  <//>`;
}
