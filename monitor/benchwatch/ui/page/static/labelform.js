// Telling the model what was true in a range of time.
import { stamp, zone } from "clock";
import { words } from "format";
import { useContext, useLayoutEffect, useRef, useState } from "hooks";
import { Live } from "steady";
import { html } from "view";

const field = (time) => stamp(time).replace(" ", "T");

export function LabelForm({ draft, lanes, send, close }) {
  const [faults, setFaults] = useState(draft.faults ?? {});
  const [healthy, setHealthy] = useState(draft.faults != null && !Object.keys(draft.faults).length);
  const [name, setName] = useState("");
  const live = useContext(Live), form = useRef(), busy = useRef(false);
  useLayoutEffect(() => {
    const opener = document.activeElement;
    form.current.querySelector(draft.naming ? "[name=name]" : "input").focus();
    return () => opener.focus({ preventScroll: true });
  }, []);
  const choose = (chosen, isHealthy, newName) => {
    setFaults(chosen);
    setHealthy(isHealthy);
    setName(newName);
  };
  const toggle = ({ fault, state }) => () => {
    const { [fault]: before, ...others } = faults;
    choose(before === state ? others : { ...others, [fault]: state }, false, name);
  };

  async function submit(event) {
    event.preventDefault();
    if (!live || busy.current) return;
    const typed = Object.fromEntries(new FormData(event.target));
    // An untouched field keeps its exact time, even in the hour that comes twice in autumn.
    const time = (end) => (+new Date(typed[end]) === +new Date(field(draft[end])) ? draft[end] : new Date(typed[end]) / 1000);
    const [fault, state = "present"] = name.trim().replaceAll(" ", "_").split(".");
    const truth = fault ? { ...faults, [fault]: state } : faults;
    busy.current = true;
    const reply = await send("label", { start: time("start"), end: time("end"), faults: truth, reason: typed.note }, draft.card);
    busy.current = false;
    if (reply.ok) close();
  }

  return html`<form ref=${form} class="label-form" aria-label="New label" onSubmit=${submit}
    onKeyDown=${(event) => event.key === "Escape" && close()}>
    ${draft.shared && html`<p class="note">Another fault alarmed in this range. Tick each one that was real.</p>`}
    <fieldset>
      <legend>The engine was</legend>
      <label><input type="checkbox" checked=${healthy} required=${!Object.keys(faults).length && !name.trim()}
        onChange=${() => choose({}, !healthy, "")} /> healthy</label>
      ${lanes.filter((lane) => lane.state).map((lane) => html`<label key=${lane.name}><input type="checkbox"
        checked=${faults[lane.fault] === lane.state} onChange=${toggle(lane)} /> ${words(lane.name)}</label>`)}
    </fieldset>
    <label>A new fault <input name="name" size="16" value=${name} pattern="[\\w \\-]+(\\.[\\w \\-]+)?"
      title="Letters, digits, spaces and -" onInput=${({ target }) => choose(faults, false, target.value)} /></label>
    <label>From (${zone()}) <input name="start" type="datetime-local" step="1" required defaultValue=${field(draft.start)} /></label>
    <label>To <input name="end" type="datetime-local" step="1" required defaultValue=${field(draft.end)} /></label>
    <label class="grow">Note <input name="note" maxlength="2000" /></label>
    <div class="tools">
      <button class="primary" aria-disabled=${!live}>Save label</button>
      <button type="button" onClick=${close}>Cancel</button>
    </div>
  </form>`;
}
