// The network in use, or an earlier version of it, and the edits that led there.
import { isSounding } from "banner";
import { probabilities, useResource } from "connection";
import { count, moment, words } from "format";
import { useMemo, useState } from "hooks";
import { Network, summary } from "network";
import { html, Panel } from "view";

const RULES = { add: "Added", delete: "Deleted", reverse: "Reversed" };

export function Model({ feed: { link, version: active, layout, series, alarms }, current }) {
  const [picked, pick] = useState(null);
  const reachable = link === "live" && active != null;
  const versions = useResource(reachable ? "versions" : null, active) ?? [];
  const version = useResource(reachable ? `versions/${picked ?? active}` : null);
  // Most versions only refit parameters, so the edits shown are the last that there were.
  const edited = versions.findLast(({ number, edits }) => number <= version?.number && edits.length);
  const edits = useMemo(() => edited?.edits ?? [], [edited?.number]);
  if (!version) return html`<${Panel} id="model" title="Network"><p class="note">No model yet.</p><//>`;

  const chances = new Map();
  for (const lane of picked == null && current ? layout.lanes : []) {
    chances.set(lane.fault, (chances.get(lane.fault) ?? 0) + probabilities(series, lane).at(-1));
  }
  const show = (number) => pick(number === active ? null : number);
  const place = versions.findIndex(({ number }) => number === (picked ?? active));
  const step = (by, text) => html`<button disabled=${!versions[place + by]}
    onClick=${() => show(versions[place + by].number)}>${text}</button>`;
  const tools = html`
    ${picked != null && html`<button class="primary" onClick=${() => pick(null)}>Back to the one in use</button>`}
    ${step(-1, "‹ Earlier")}
    <select aria-label="Model version" onChange=${(event) => show(Number(event.target.value))}>
      ${versions.toReversed().map(({ number, time, edits }) => html`<option key=${number} value=${number}
        selected=${number === (picked ?? active)}>${number} · ${moment(time)} · ${count(edits.length, "edit")}</option>`)}
    </select>
    ${step(1, "Later ›")}`;
  const title = `Network, version ${version.number}${picked == null ? "" : " (not in use)"}`;
  return html`<${Panel} id="model" title=${title} note=${summary(version)} tools=${tools}>
    ${version.nodes.length ? html`<${Network} version=${version} edits=${edits} chances=${chances}
      alarming=${picked == null ? alarms.filter(isSounding).map(({ id }) => id) : []} />`
      : html`<p class="note">This version knows nothing of health yet.</p>`}
    ${edited && html`<h3>Latest edits, in version ${edited.number}</h3>
      <ul class="entries edits" tabindex="0">${edits.toReversed().map(({ rule, parent, child, reason }) => html`<li>
        <span>${RULES[rule]} <b>${words(parent)} → ${words(child)}</b></span><span class="note">${reason}</span>
      </li>`)}</ul>`}
  <//>`;
}
