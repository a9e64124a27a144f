// Probabilities over time, one lane each, beneath the bench's state, its labels and its alarms.
import { BANDS, Bands, NO_RECORD } from "bands";
import { chance, faultWords, labelWords, truth, words } from "format";
import { useRef, useState } from "hooks";
import { axis, colour, enableDrag, Plot, useWidth } from "plot";
import { arrange, covers, Strip } from "strips";
import { html, Key } from "view";

const LANE = 34; // pixels; the same as --lane
const AXIS = 26;
const FLOOR = 5, HEADROOM = 4; // the pixels of a lane below 0 and above 1
const MOST_ROWS = 8;

// lanes: [{name, fault, state, values}]; labels: [{start, end, faults}]; bands: {name: [{word, start, end}]};
// alarms: [{alarm, state, start, end}]. A span with no end is still open. `timeAt` names an x.
// `rows` fixes the strips' heights, so that nothing below them moves.
export function Timeline(props) {
  const { x, lanes, range, current, bands, timeAt, rows } = props;
  const latest = useRef(), area = useRef();
  latest.current = props;
  const width = useWidth(area) || 1;
  const [pointer, setPointer] = useState(null); // as a share of the width
  const follow = ({ clientX }) => {
    const part = (clientX - area.current.getBoundingClientRect().left) / width;
    setPointer(part >= 0 && part <= 1 ? part : null);
  };
  const pointed = pointer == null ? null : range[0] + pointer * (range[1] - range[0]);
  const point = pointed == null ? x.length - 1 : x.findLastIndex((start) => start <= pointed);
  const shown = (values) => (current || pointed != null ? values[point] : null);
  const describe = ({ text, start, end }) => `${text}, ${timeAt(start)} ${end == null ? "and not ended" : `to ${timeAt(end)}`}`;
  const strips = Object.entries(named(props)).map(([name, spans]) => {
    const placed = arrange(spans, range, width, rows?.[name] ?? MOST_ROWS);
    return { name, placed, describe, rows: rows?.[name] ?? Math.max(0, ...placed.map(({ row }) => row)) + 1 };
  });
  const isPointed = ({ left, right }) => left - 3 / width <= pointer && pointer <= right + 3 / width;
  const here = pointed != null && [timeAt(pointed),
    ...new Set(Object.entries(bands).map(([name, own]) => BANDS[name][1][own.findLast((band) => covers(band, pointed))?.word])),
    ...strips.flatMap(({ name, placed }) => placed.filter(isPointed).map((span) => `${name.slice(0, -1)}: ${describe(span)}`))];
  return html`<div class="timeline" onpointermove=${follow} onpointerleave=${() => setPointer(null)}>
      ${Object.entries(bands).map(([name, own]) => html`<${Bands} bands=${own} ...${{ name, range, width }} />`)}
      ${strips.map((strip) => html`<${Strip} ...${strip} />`)}
      <ol class="lanes">
        ${lanes.map(({ name, values }) => html`<li class=${shown(values) > 0.5 ? "likely" : ""}>
          <span title=${name}>${words(name)}</span>
          <b>${(current || pointed != null) && chance(shown(values))}</b>
        </li>`)}
      </ol>
      <div ref=${area}><${Plot} options=${() => options(latest)} shape=${lanes.map((l) => l.name).join()}
        data=${[x, ...lanes.map((lane) => lane.values)]} range=${range}
        height=${lanes.length * LANE + (props.xAxis.size ?? AXIS)} description="Fault probabilities over time" /></div>
    </div>
    <p class="note pointed">${here ? here.filter(Boolean).join(" · ") : "Point at the timeline for the time, and what held then."}</p>
    <${Key} entries=${{ probability: "Probability, 0 to 100%", alarm: "Alarm",
      faulty: "Labelled faulty", healthy: "Labelled healthy" }} />`;
}

function named({ labels, alarms }) {
  return {
    Labels: labels.map(({ start, end, faults, ...rest }) => ({
      start, end, text: labelWords({ faults, ...rest }), kind: truth(faults) === "healthy" ? "healthy" : "faulty",
    })),
    Alarms: alarms.map(({ start, end, alarm, state }) => ({ start, end, text: faultWords(alarm, state), kind: "raised" })),
  };
}

function options(latest) {
  const { lanes, xAxis } = latest.current;
  const unit = LANE - FLOOR - HEADROOM;
  // Each lane's scale spans the whole chart, with 0 and 1 falling inside that lane.
  const scale = (place) => {
    const below = (lanes.length - 1 - place) * LANE + FLOOR;
    return { auto: false, range: [-below / unit, (lanes.length * LANE - below) / unit] };
  };
  const line = { stroke: colour("accent"), fill: colour("accent-wash"), width: 1.25, fillTo: 0 };
  return {
    padding: [0, 0, 0, 0],
    scales: { x: { time: false }, ...Object.fromEntries(lanes.map((_, i) => [`p${i}`, scale(i)])) },
    series: [{}, ...lanes.map((_, i) => ({ ...line, scale: `p${i}`, points: { show: false } }))],
    axes: [axis({ size: AXIS, ...xAxis })],
    cursor: { y: false, points: { show: false }, bind: { mousedown: () => null, dblclick: () => null } },
    hooks: {
      init: [(chart) => enableDrag(chart, (from, to) => latest.current.onDrag(from, to))],
      drawAxes: [(chart) => drawSpans(chart, latest.current)],
    },
  };
}

function drawSpans(chart, { lanes, labels, alarms, bands, draft }) {
  const paint = painter(chart), whole = [0, lanes.length * LANE];
  chart.ctx.save();
  for (const band of bands.state) if (band.word === NO_RECORD) paint(band, 0, whole, "unrecorded");
  lanes.forEach(({ fault, state }, row) => {
    paint({ start: -Infinity }, row, [LANE - FLOOR, 1], "grid");
    for (const label of labels) {
      if (state && label.faults[fault] === state) paint(label, row, [2, LANE - FLOOR - 2], "faulty-wash");
    }
    const isOnly = lanes.filter((lane) => lane.fault === fault).length === 1;
    for (const span of alarms) {
      if (span.alarm === fault && (isOnly || span.state === state)) paint(span, row, [LANE - FLOOR + 1, 3], "alarm");
    }
  });
  if (draft) paint(draft, 0, whole, "selection");
  chart.ctx.restore();
}

function painter(chart) {
  const { ctx, bbox, scales } = chart;
  const ratio = uPlot.pxRatio;
  const position = (x) => chart.valToPos(Math.min(Math.max(x, scales.x.min), scales.x.max), "x", true);
  return ({ start, end }, row, [offset, height], fill) => {
    end ??= Infinity;
    if (end <= scales.x.min || start > scales.x.max) return;
    const left = position(start), width = Math.max(position(end) - left, 2 * ratio);
    ctx.fillStyle = colour(fill)();
    ctx.fillRect(left, bbox.top + (row * LANE + offset) * ratio, width, height * ratio);
  };
}
