// The live timeline, on which a drag starts a label.
import { bandsOf } from "bands";
import { moment, timeAxis } from "clock";
import { duration, laneSeries } from "format";
import { LabelForm } from "labelform";
import { Action } from "steady";
import { Timeline } from "timeline";
import { html, Panel } from "view";

const ROWS = { Labels: 2, Alarms: 3 };

export function Probabilities({ feed: { layout }, view, current, labels, spans, draft, propose, send, download }) {
  const { series, range, seconds, windows, following, newest, look } = view;
  if (newest == null) return html`<${Panel} id="timeline" title="Fault probabilities"><p class="note">No readings yet.</p><//>`;
  const lanes = view.lanes.map((lane) => ({ ...lane, values: series[laneSeries(lane)] ?? [] }));
  const [start, end] = range;
  return html`<${Panel} id="timeline" title="Fault probabilities" note="Drag across to label a range" tools=${html`
      <${Action} act=${() => download({ start, end })}>Download readings<//>
      <${Action} act=${() => propose({ start: end - 60 * layout.resolution, end })}>Label a range<//>`}>
    <div class="tools windows">
      ${windows.map((size) => html`<button aria-pressed=${size === seconds} onClick=${() => look(size)}>${duration(size)}</button>`)}
      <button aria-label="Back in time" onClick=${() => look(seconds, end - seconds / 2)}>‹</button>
      <button aria-label="Forward in time" aria-disabled=${following} onClick=${() => look(seconds, end + seconds / 2)}>›</button>
      <button aria-pressed=${following} onClick=${() => look(seconds, null)}>Now</button>
      <b>${!following && `The past, up to ${moment(end)}`}</b>
    </div>
    <${Timeline} x=${series.time} ...${{ lanes, range, labels, draft }} current=${current && following} alarms=${spans}
      bands=${bandsOf(series, layout.words)} rows=${ROWS} xAxis=${timeAxis(90)} timeAt=${moment}
      onDrag=${(start, end) => propose({ start, end })} />
    ${draft && html`<${LabelForm} key=${JSON.stringify(draft)} draft=${draft} lanes=${view.lanes} send=${send}
      close=${() => propose(null)} />`}
  <//>`;
}
