// The live timeline, on which a drag starts a label.
import { probabilities } from "connection";
import { duration, localStamp } from "format";
import { LabelForm } from "labels";
import { clearOfEdges } from "plot";
import { Timeline } from "timeline";
import { html, Panel } from "view";

const WINDOWS = [300, 900, 3600]; // in rows of the history
const MINUTE = 60, HOUR = 3600, DAY = 86400;

export function timeAxis(space) {
  const part = (step) => (step >= DAY ? [5, 10] : step >= 6 * HOUR ? [5, 16] : [11, step >= MINUTE ? 16 : 19]);
  return {
    space,
    filter: clearOfEdges(14),
    incrs: [10, 30, ...[1, 2, 5, 10, 15, 30].map((n) => n * MINUTE), ...[1, 3, 6, 12].map((n) => n * HOUR),
      ...[1, 2, 7, 30, 365].map((n) => n * DAY)],
    values: (_chart, ticks, _axis, _space, step) => ticks.map((time) => time && localStamp(time).slice(...part(step))),
  };
}

export function Trends({ feed, range, current, rows, setRows, labels, draft, propose, send }) {
  const { series, layout, spans } = feed;
  const lanes = layout.lanes.map((lane) => ({ ...lane, values: probabilities(series, lane) }));
  const windows = new Set(WINDOWS.map((size) => Math.min(size, layout.capacity)));
  const tools = html`
    ${[...windows].map((size) => html`<button aria-pressed=${size === rows} onClick=${() => setRows(size)}>
      ${duration(size * layout.resolution)}</button>`)}
    <button onClick=${() => propose({ start: range[1] - 60 * layout.resolution, end: range[1] })}>Label a range</button>`;
  return html`<${Panel} id="timeline" title="Fault probabilities" note="Drag across to label a range" tools=${tools}>
    <${Timeline} x=${series.time} lanes=${lanes} range=${range} current=${current} xAxis=${timeAxis(90)}
      labels=${labels} alarms=${spans} draft=${draft} onDrag=${(start, end) => propose({ start, end })} />
    ${draft && html`<${LabelForm} key=${JSON.stringify(draft)} draft=${draft} lanes=${lanes} send=${send}
      close=${() => propose(null)} />`}
  <//>`;
}
