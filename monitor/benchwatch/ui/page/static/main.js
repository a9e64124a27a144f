// The live page.
import { Alarms } from "alarms";
import { Banner, Problems } from "banner";
import { Reply, useCommands } from "commands";
import { useFeed, useResource } from "connection";
import { words } from "format";
import { useState } from "hooks";
import { Labels, PastAlarms } from "lists";
import { Model } from "model";
import { useView } from "past";
import { render } from "preact";
import { Probabilities } from "probabilities";
import { Sensors } from "sensors";
import { Action, keepFocus, Live } from "steady";
import { Trends } from "trends";
import { html, Panel } from "view";

const POLL = 2; // seconds; labels and rollbacks also come from MQTT and the command line
const NONE = { total: 0, latest: [], shown: [] };

function App() {
  const feed = useFeed(), live = feed.link === "live";
  const hold = useResource(live ? "model" : null, `${Math.floor(feed.heard / POLL)} ${feed.version}`);
  return html`<${Live.Provider} value=${live}>
    <${Banner} feed=${feed} hold=${hold} />
    ${feed.layout && html`<${Bench} feed=${feed} hold=${hold} />`}
    ${live && html`<${Problems} problems=${feed.problems} />`}
  <//>`;
}

function Bench({ feed, hold }) {
  const commands = useCommands(), view = useView(feed);
  const { send, download, simulate, reply } = commands;
  const [draft, propose] = useState(null);
  const live = feed.link === "live";
  const current = live && feed.status.state !== "no_data";
  const revision = `${Math.floor(feed.heard / POLL)} ${reply?.id}`;
  const labels = useResource(live ? `labels?${view.query}` : null, revision) ?? NONE;
  const alarms = useResource(live ? `alarms?${view.query}` : null, revision) ?? NONE;
  const spans = withLatest(alarms.shown, feed.alarms);

  return html`<main class="${current ? "" : "stale"} ${live ? "" : "lost"}">
      <div class="side"><${Alarms} ...${{ ...commands, feed, view, spans, propose }} labels=${labels.latest} /><${Trends} trends=${feed.trends} /></div>
      <div class="charts">
        ${feed.controls && html`<${Simulator} ...${feed.controls} simulate=${simulate} />`}
        <${Probabilities} ...${{ feed, view, current, spans, draft, propose, send, download }} labels=${labels.shown} />
        ${view.newest != null && html`<${Sensors} ...${{ feed, view, current }} />`}
        <div class="lists"><${PastAlarms} ...${{ alarms, view, download }} /><${Labels} ...${{ labels, send }} /></div>
        <${Model} ...${{ feed, current, hold }} />
      </div>
    </main>
    <${Reply} ...${commands} />`;
}

// The feed knows of an alarm before the store does.
function withLatest(stored, alarms) {
  const fresh = alarms.filter(({ id, raised, active }) => active && !stored.some((span) => span.alarm === id && span.start === raised));
  return [...stored, ...fresh.map(({ id, fault_state, raised }) => ({ alarm: id, state: fault_state, start: raised }))];
}

function Simulator({ faults, waiting, simulate }) {
  return html`<${Panel} id="simulator" title="Simulated engine" note=${waiting ?? "Break it, and watch the diagnosis"}>
    <div class="faults">
      ${Object.entries(faults).map(([fault, injected]) => html`<${Action} key=${fault} class=${injected ? "primary" : ""}
        enabled=${!waiting} act=${() => simulate(injected ? "repair" : "inject", fault)}>
        <small>${injected ? "Repair" : "Inject"}</small> ${words(fault)}
      <//>`)}
    </div>
  <//>`;
}

keepFocus();
render(html`<${App} />`, document.getElementById("app"));
