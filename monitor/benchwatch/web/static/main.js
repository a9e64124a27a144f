// The live page.
import { Alarms } from "alarms";
import { Banner } from "banner";
import { post, useFeed, useResource } from "connection";
import { words } from "format";
import { useEffect, useState } from "hooks";
import { Labels } from "labels";
import { Model } from "model";
import { render } from "preact";
import { Sensors } from "sensors";
import { Trends } from "trends";
import { html, Panel } from "view";

const LABELS_EVERY = 3; // seconds; they also come from MQTT and the command line

function App() {
  const feed = useFeed();
  return html`<${Banner} feed=${feed} />${feed.layout && html`<${Bench} feed=${feed} />`}`;
}

function Bench({ feed }) {
  const [reply, setReply] = useState(null);
  const [draft, propose] = useState(null);
  const [rows, setRows] = useState(900);
  const [operator, setOperator] = useState(localStorage.operator ?? "");
  useEffect(() => { localStorage.operator = operator; }, [operator]);
  const live = feed.link === "live";
  const current = live && feed.status.state !== "no_data";
  const revision = `${Math.floor(feed.heard / LABELS_EVERY)} ${reply?.id}`;
  const labels = useResource(live ? "labels" : null, revision) ?? { total: 0, latest: [] };

  async function request(path, body) {
    const answer = await post(path, body);
    setReply(answer);
    if (answer.ok) setTimeout(() => setReply((shown) => (shown === answer ? null : shown)), 4000);
    return answer.ok;
  }
  const send = (verb, body) => request(`commands/${verb}`, { ...body, by: operator.trim() || undefined });
  const newest = feed.series.time?.at(-1);
  const range = [newest - rows * feed.layout.resolution, newest];

  return html`<fieldset disabled=${!live} class=${current ? "" : "stale"}>
      <main>
        <div class="side">
          <${Alarms} ...${{ feed, send, propose }} />
          ${feed.controls && html`<${Simulator} faults=${feed.controls} request=${request} />`}
          <${Labels} ...${{ labels, send, operator, setOperator }} />
        </div>
        <div class="charts">
          ${newest == null
            ? html`<${Panel} id="timeline" title="Fault probabilities"><p class="note">No readings yet.</p><//>`
            : html`<${Trends} ...${{ feed, range, current, rows, setRows, draft, propose, send }} labels=${labels.latest} />
              <${Sensors} ...${{ feed, range, current }} />`}
        </div>
        <${Model} ...${{ feed, current }} />
      </main>
    </fieldset>
    <div role="status">${reply && html`<p class="reply ${reply.ok ? "" : "refused"}">
      ${reply.ok ? "✓ " : "✕ Failed: "}${reply.message}
      ${!reply.ok && html`<button onClick=${() => setReply(null)}>Dismiss</button>`}
    </p>`}</div>`;
}

function Simulator({ faults, request }) {
  return html`<${Panel} id="simulator" title="Simulated engine" note="Break it, and watch the diagnosis">
    <div class="faults">
      ${Object.entries(faults).map(([fault, injected]) => html`<button key=${fault} class=${injected ? "primary" : ""}
        onClick=${() => request(`simulator/${injected ? "repair" : "inject"}`, { fault })}>
        <small>${injected ? "Repair" : "Inject"}</small> ${words(fault)}
      </button>`)}
    </div>
  <//>`;
}

render(html`<${App} />`, document.getElementById("app"));
