// The network in use, or an earlier version of it, and the edits that led there.
import { isSounding } from "banner";
import { moment } from "clock";
import { useResource } from "connection";
import { Coverage } from "coverage";
import { count, laneSeries, sentence, words } from "format";
import { useState } from "hooks";
import { Network, summary } from "network";
import { html, Panel } from "view";

const RULES = { add: "Added", delete: "Deleted", reverse: "Reversed" };

export function Model({ feed: { link, version: active, layout, series, alarms }, current, hold }) {
  const [picked, pick] = useState(null);
  const reachable = link === "live" && active != null;
  const versions = useResource(reachable ? "versions" : null, `${active} ${hold?.latest}`) ?? [];
  const version = useResource(reachable ? `versions/${picked ?? active}` : null);
  if (!version) return html`<${Panel} id="model" title="Network"><p class="note">No model yet.</p><//>`;

  const chances = new Map();
  for (const lane of picked == null && current ? layout.lanes : []) {
    chances.set(lane.fault, (chances.get(lane.fault) ?? 0) + series[laneSeries(lane)].at(-1));
  }
  const show = (number) => pick(number === active ? null : number);
  const place = versions.findIndex(({ number }) => number === (picked ?? active));
  const step = (by, text) => html`<button aria-disabled=${!versions[place + by]}
    onClick=${() => versions[place + by] && show(versions[place + by].number)}>${text}</button>`;
  const title = `Network, version ${version.number}${version.number === active ? "" : " (not in use)"}`;
  const newer = versions.filter(({ number }) => number > hold?.held).length;
  return html`<${Panel} id="model" title=${title}>
    <div class="tools versions">
      ${step(-1, "‹ Earlier")}${step(1, "Later ›")}
      <button aria-disabled=${picked == null} onClick=${() => pick(null)}>The one in use</button>
      <select aria-label="Model version" onChange=${(event) => show(Number(event.target.value))}>
        ${versions.toReversed().map(({ number, time, cause }) => html`<option key=${number} value=${number}
          selected=${number === (picked ?? active)}>${number}${number === active && " (in use)"} · ${moment(time)} · ${cause}</option>`)}
      </select>
    </div>
    <div class="about">
      ${hold?.held && html`<p class="held">Version ${hold.held} is held by a rollback, with ${count(newer, "newer version")}.
        New labels do not change the diagnosis until <code>benchwatch model release</code>.</p>`}
      <p class="line">Made ${moment(version.time)}: ${sentence(version.cause)}</p>
      <p class="note line">${summary(version)}</p>
    </div>
    ${version.nodes.length ? html`<${Network} version=${version} chances=${chances}
      changes=${versions.find(({ number }) => number === version.number)}
      alarming=${picked == null ? alarms.filter(isSounding).map(({ id }) => id) : []} />`
      : html`<p class="note">This version knows nothing of health yet.</p>`}
    <h3>${version.edits.length ? "Edits in this version" : "This version changed no edge"}</h3>
    <p class="note">An edit must predict the readings better (its gain, in nats) by more than it costs:
      the maturity β times d, how far it moves the network.</p>
    <ul class="entries edits" tabindex="0">${version.edits.toReversed().map(({ rule, parent, child, reason }) => html`<li>
      <span>${RULES[rule]} <b>${words(parent)} → ${words(child)}</b></span><span class="note">${sentence(reason)}</span>
    </li>`)}</ul>
  <//>
  ${version.coverage && html`<${Coverage} coverage=${version.coverage} />`}`;
}
