// Each sensor's readings, within the band that the model expects of a healthy engine.
import { timeAxis } from "clock";
import { CAUSES, number, sentence, signed, words } from "format";
import { useState } from "hooks";
import { axis, colour, Plot } from "plot";
import { html, Key, Panel } from "view";

const BAND = 3; // standard deviations to each side
const KINDS = ["observed", "expected", "spread"];

export function Sensors({ feed: { sensors, alarms, unjudged, suspects, series: live }, view: { series, range }, current }) {
  const [relative, setRelative] = useState(false);
  const first = Math.max(series.time.findIndex((time) => time >= range[0]) - 1, 0);
  const tools = html`
    <button aria-pressed=${!relative} onClick=${() => setRelative(false)}>Readings</button>
    <button aria-pressed=${relative} onClick=${() => setRelative(true)}>Difference from expected</button>`;
  return html`<${Panel} id="sensors" title="Sensors" tools=${tools}>
    <ul class="sensors">
      ${sensors.map((sensor) => html`<${Sensor} key=${sensor[0]} trouble=${troubleOf(sensor[0], alarms)}
        reason=${unjudged[sensor[0]]} suspect=${suspects.find((each) => each.sensor === sensor[0])}
        ...${{ sensor, series, live, first, range, current, relative }} />`)}
    </ul>
    <${Key} entries=${{ reading: "Reading", band: `Expected in health, ± ${BAND} standard deviations` }} />
  <//>`;
}

// Such as "stuck". One alarm can stand for many sensors that were lost, or froze, together.
function troubleOf(name, alarms) {
  const lists = ({ active, evidence }) => active && evidence.some(({ sensor, weight }) => sensor === name && weight == null);
  const alarm = alarms.find((each) => !each.id.startsWith("limit.") && lists(each));
  return alarm?.id === "unexplained" ? "stuck" : alarm?.message.match(/^\S+ (?:is )?([^;,]*)/)[1];
}

function Sensor({ sensor: [name, unit, states, isOperatingPoint], trouble, reason, suspect, series, live, first, range, current, relative }) {
  const [observed, expected, spread] = KINDS.map((kind) => (series[`${kind}:${name}`] ?? series.time.map(() => null)).slice(first));
  const banded = !isOperatingPoint && !states?.length;
  const origin = (at) => (relative && banded ? expected[at] : 0);
  const shifted = (value, at) => (value == null || origin(at) == null ? null : value - origin(at));
  const edge = (side) => expected.map((mean, at) =>
    (banded && mean != null ? shifted(mean + side * BAND * spread[at], at) : null));
  const [now, usual, sd] = KINDS.map((kind) => (current ? live[`${kind}:${name}`]?.at(-1) : null));
  const outside = banded && now != null && usual != null && Math.abs(now - usual) > BAND * sd;
  const remark = now == null ? "no reading" : isOperatingPoint ? "operating point"
    : banded && usual != null ? `expected ${number(usual)}` : "";
  const finding = suspect ? `Suspect: ${suspect.size == null ? "off" : signed(suspect.size, unit)}, ${CAUSES[suspect.cause]}`
    : reason ? `Not judged: ${sentence(reason)}` : "";
  return html`<li class=${trouble ? "troubled" : outside || suspect ? "outside" : ""}>
    <h3 title=${name}>${trouble && html`<mark>! ${trouble}</mark> `}${words(name)}</h3>
    <p>
      <b>${outside && (now < usual ? "↓" : "↑")}${states?.[now] ?? number(now)}</b> ${unit}
      <span class="note">${remark}</span>
    </p>
    <p class="finding" title=${finding}>${finding}</p>
    <${Plot} options=${options} height=${92} range=${range} description="${words(name)} over time"
      data=${[series.time.slice(first), edge(1), edge(-1), observed.map(shifted)]} />
  </li>`;
}

function options() {
  const bare = { points: { show: false } };
  const values = (_chart, ticks) => ticks.map((tick) => Number(tick.toPrecision(5)));
  const size = (_chart, texts) => 12 + 7 * Math.max(4, ...(texts ?? []).map((text) => String(text).length));
  return {
    padding: [6, 4, 0, 0],
    scales: { x: { time: false } },
    series: [{}, { ...bare, width: 0 }, { ...bare, width: 0 }, { ...bare, stroke: colour("accent"), width: 1 }],
    bands: [{ series: [1, 2], fill: colour("healthy") }],
    axes: [axis({ size: 20, ...timeAxis(70), grid: { show: false } }), axis({ size, space: 20, values })],
    cursor: { show: false },
  };
}
