// What happened: the timeline and the alarms. The x axis counts steps, so gaps take no room.
import { count, duration, faultWords, number, utcStamp, words } from "format";
import { useMemo, useState } from "hooks";
import { clearOfEdges } from "plot";
import { Timeline } from "timeline";
import { html, Panel, Table } from "view";

const FEWEST_POINTS = 20;
const TICKS = [1, 60, 3600].flatMap((unit) => [1, 2, 5, 10, 30].map((n) => n * unit));

// A log without dates counts from 0.
export const stamp = (time) =>
  (time > 1e8 ? utcStamp(time) : `${Math.floor(time / 3600)}${utcStamp(time).slice(13)}`);

export function Overview({ rows, logs, timeline }) {
  const { stride, times } = timeline;
  const [range, setRange] = useState([0, rows]);
  const drawn = useMemo(() => ({
    x: times.map((_, point) => point * stride),
    lanes: timeline.lanes.map((lane, place) => ({ ...lane, values: timeline.peaks[place] })),
    labels: timeline.labels.map(([faults, start, end]) => ({ faults: JSON.parse(faults), start, end })),
    alarms: timeline.alarms.map(([alarm, start, end]) => ({ alarm, start, end })),
  }), []);
  const show = (from, to) => {
    const width = Math.min(Math.max(to - from, FEWEST_POINTS * stride), rows);
    const start = Math.min(Math.max((from + to - width) / 2, 0), rows - width);
    setRange([start, start + width]);
  };
  const move = (left, right) => () => show(range[0] + left * (range[1] - range[0]), range[1] + right * (range[1] - range[0]));
  const tools = html`
    <button onClick=${move(-0.5, -0.5)} aria-label="Earlier">‹</button>
    <button onClick=${move(0.5, 0.5)} aria-label="Later">›</button>
    <button onClick=${move(0.25, -0.25)}>Zoom in</button>
    <button onClick=${() => show(0, rows)}>Show all</button>`;
  const tick = (row) => {
    const time = row == null ? null : times[row / stride];
    if (time == null) return null;
    const [date, clock] = stamp(time).split(" ");
    return [clock, logs.length > 1 ? logs.findLast(([, first]) => first <= row)?.[0].slice(-16) : date].filter(Boolean).join("\n");
  };
  const xAxis = { space: 110, size: 40, filter: clearOfEdges(32), incrs: TICKS.map((n) => n * stride), values: (_chart, ticks) => ticks.map(tick) };
  const note = `Drag to zoom. Gaps are left out${stride > 1 ? `, and a point is the highest of ${stride} steps` : ""}.`;
  return html`<${Panel} id="timeline" title="Timeline" note=${note} tools=${tools}>
    <${Timeline} ...${drawn} range=${range} xAxis=${xAxis} onDrag=${show} />
  <//>`;
}

export function AlarmList({ alarms, totals, step }) {
  const raised = totals.reduce((total, [, times]) => total + times, 0);
  const rows = alarms.map(({ span: [name, start, stop], time, verdict, status }) => [
    stamp(time),
    faultWords(name, status?.fault_state),
    duration((stop - start) * step),
    ["false", "wrong fault"].includes(verdict) ? html`<b>✕ ${verdict}</b>` : verdict,
    status?.evidence.slice(0, 2).map(({ sensor, observed, expected, unit }) =>
      `${[words(sensor), number(observed), unit].join(" ").trim()}, expected ${number(expected)}`).join("; ") || status?.message,
  ]);
  const note = totals.slice(0, 12).map(([name, times, steps]) => `${words(name)} ${times}× (${duration(steps * step)})`).join(" · ");
  return html`<${Panel} id="alarms" title=${raised > rows.length ? `The first ${rows.length} of ${count(raised, "alarm")}` : "Alarms"} note=${note}>
    <${Table} kind="listing" head=${["Raised", "Alarm", "Lasted", "By the labels", "Strongest evidence"]} rows=${rows} />
  <//>`;
}
