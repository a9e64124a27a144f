// Probabilities over time, one lane each, beneath a lane of labels and a lane of alarms.
import { chance, truth, words } from "format";
import { useRef, useState } from "hooks";
import { axis, colour, enableDrag, Plot } from "plot";
import { html, Key } from "view";

const LANE = 34; // pixels; the same as --lane
const AXIS = 26;
const LABELS = 0, ALARMS = 1, FIRST = 2; // rows
const FLOOR = 5, HEADROOM = 4; // the pixels of a lane below 0 and above 1

// lanes: [{name, fault, state, values}]; labels: [{start, end, faults}];
// alarms: [{alarm, start, end}]. A span with no end is still open.
export function Timeline(props) {
  const { x, lanes, range, current } = props;
  const latest = useRef();
  latest.current = props;
  const [pointed, point] = useState(null);
  const shown = (values) => (pointed != null ? values[pointed] : current ? values.at(-1) : null);
  return html`<div class="timeline">
      <ol class="lanes">
        <li class="note">Labels</li>
        <li class="note">Alarms</li>
        ${lanes.map(({ name, values }) => html`<li class=${shown(values) > 0.5 ? "likely" : ""}>
          <span title=${name}>${words(name)}</span>
          <b>${(current || pointed != null) && chance(shown(values))}</b>
        </li>`)}
      </ol>
      <${Plot} options=${() => options(latest, point)} shape=${lanes.map((l) => l.name).join()}
        data=${[x, ...lanes.map((lane) => lane.values)]} range=${range}
        height=${(FIRST + lanes.length) * LANE + (props.xAxis.size ?? AXIS)} description="Fault probabilities over time" />
    </div>
    <${Key} entries=${{ probability: "Probability, 0 to 100%", alarm: "Alarm",
      faulty: "Labelled faulty", healthy: "Labelled healthy" }} />`;
}

function options(latest, point) {
  const { lanes, xAxis } = latest.current;
  const unit = LANE - FLOOR - HEADROOM;
  // Each lane's scale spans the whole chart, with 0 and 1 falling inside that lane.
  const scale = (place) => {
    const below = (lanes.length - 1 - place) * LANE + FLOOR;
    return { auto: false, range: [-below / unit, ((FIRST + lanes.length) * LANE - below) / unit] };
  };
  const line = { stroke: colour("accent"), fill: colour("accent-wash"), width: 1.25, fillTo: 0 };
  return {
    padding: [0, 8, 0, 0],
    scales: { x: { time: false }, ...Object.fromEntries(lanes.map((_, i) => [`p${i}`, scale(i)])) },
    series: [{}, ...lanes.map((_, i) => ({ ...line, scale: `p${i}`, points: { show: false } }))],
    axes: [axis({ size: AXIS, ...xAxis })],
    cursor: { y: false, points: { show: false }, bind: { mousedown: () => null, dblclick: () => null } },
    hooks: {
      init: [(chart) => enableDrag(chart, (from, to) => latest.current.onDrag(from, to))],
      drawAxes: [(chart) => drawSpans(chart, latest.current)],
      setCursor: [(chart) => point(chart.cursor.idx)],
    },
  };
}

function drawSpans(chart, { lanes, labels, alarms, draft }) {
  const rowsWhere = (test) => lanes.flatMap((lane, i) => (test(lane) ? [FIRST + i] : []));
  const paint = painter(chart);
  chart.ctx.save();
  for (let row = 0; row < FIRST + lanes.length; row++) {
    paint({ start: -Infinity }, row, [LANE - FLOOR, 1], "grid");
  }
  const isHealthy = (label) => truth(label.faults) === "healthy";
  for (const label of labels.toSorted((a, b) => isHealthy(b) - isHealthy(a))) {
    const fill = isHealthy(label) ? "healthy" : "faulty";
    paint(label, LABELS, [7, 20], fill, truth(label.faults), "text");
    for (const row of rowsWhere((lane) => lane.state && label.faults[lane.fault] === lane.state)) {
      paint(label, row, [2, LANE - FLOOR - 2], "faulty-wash");
    }
  }
  for (const span of alarms) {
    paint(span, ALARMS, [7, 20], "alarm");
    const rows = rowsWhere((lane) => lane.fault === span.alarm);
    if (rows.length === 1) paint(span, rows[0], [LANE - FLOOR + 1, 3], "alarm");
  }
  // Where alarms overlap, each name has the room up to the next alarm's start.
  alarms.toSorted((a, b) => a.start - b.start).forEach(({ alarm, start, end }, place, all) => {
    const room = { start, end: Math.min(end ?? Infinity, all[place + 1]?.start ?? Infinity) };
    paint(room, ALARMS, [7, 20], "alarm", words(alarm), "on-alarm");
  });
  if (draft) paint(draft, 0, [0, (FIRST + lanes.length) * LANE], "selection");
  chart.ctx.restore();
}

function painter(chart) {
  const { ctx, bbox, scales } = chart;
  const ratio = uPlot.pxRatio;
  const position = (x) => chart.valToPos(Math.min(Math.max(x, scales.x.min), scales.x.max), "x", true);
  return ({ start, end }, row, [offset, height], fill, text, ink) => {
    end ??= Infinity;
    if (end < scales.x.min || start > scales.x.max) return;
    const left = position(start), width = Math.max(position(end) - left, 2 * ratio);
    const top = bbox.top + (row * LANE + offset) * ratio;
    ctx.fillStyle = colour(fill)();
    ctx.fillRect(left, top, width, height * ratio);
    if (!text || width < 56 * ratio) return;
    Object.assign(ctx, { fillStyle: colour(ink)(), textAlign: "left", textBaseline: "middle" });
    ctx.font = `${11 * ratio}px ${colour("font")()}`;
    while (ctx.measureText(text).width > width - 8 * ratio) text = `${text.slice(0, -2)}…`;
    ctx.fillText(text, left + 4 * ratio, top + (height / 2 + 0.5) * ratio);
  };
}
