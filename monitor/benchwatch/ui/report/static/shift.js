// What happened in a shift or a test, from the store.
import { bandsOf } from "bands";
import { stamp, timeAxis } from "clock";
import { answerWords, count, duration, evidenceWords, faultWords, labelWords, laneSeries, words } from "format";
import { useMemo } from "hooks";
import { html, Panel, Table } from "view";
import { ZoomingTimeline } from "zoom";

export function ShiftTimeline({ summary: { start, end }, chart: { lanes, series, width }, words, spans }) {
  const drawn = useMemo(() => ({
    ...spans,
    x: series.time,
    lanes: lanes.map((lane) => ({ ...lane, values: series[laneSeries(lane)] })),
    bands: bandsOf(series, words),
  }), []);
  return html`<${ZoomingTimeline} ...${drawn} whole=${[start, Math.max(end, start + width)]} narrowest=${10 * width}
    xAxis=${timeAxis(90)} timeAt=${stamp} note="Drag to zoom. A point is the highest of ${duration(width)}." />`;
}

export function ShiftLists({ summary: { alarms, labels, model_changes }, counts }) {
  const length = (start, end, otherwise) => (end == null ? otherwise : duration(end - start));
  const edit = ({ rule, parent, child }) => `${rule} ${words(parent)} → ${words(child)}`;
  return html`
    <${Listing} id="alarms" title="Alarms" total=${counts.alarms}
      head=${["Raised", "Alarm", "Severity", "Lasted", "Answered", "Strongest evidence"]}
      rows=${alarms.map((alarm) => [stamp(alarm.raised), faultWords(alarm.alarm, alarm.fault_state), alarm.severity,
        length(alarm.raised, alarm.cleared, "not cleared"),
        alarm.answers.map((answer) => html`<p class="wraps">${answerWords(answer)} at ${stamp(answer.time).slice(11)}</p>`)
          .concat(alarm.answers.length ? [] : "by nobody"),
        evidenceWords(alarm)])} />
    <${Listing} id="labels" title="Labels" total=${counts.labels} head=${["From", "Truth", "Lasted", "By", "Note"]}
      rows=${labels.map(({ start, end, by, note, ...label }) =>
        [stamp(start), labelWords(label), length(start, end, "still open"), by, note])} />
    <${Listing} id="changes" title="Model changes" total=${counts.model_changes} head=${["Time", "Version", "Cause", "Edits"]}
      rows=${model_changes.map(({ time, version, cause, by, edits }) =>
        [stamp(time), version, html`<p class="wraps">${cause}${by && ` by ${by}`}</p>`, edits.map(edit).join("; ")])} />`;
}

function Listing({ id, title, total, head, rows }) {
  const note = total > rows.length && `The first ${rows.length} of ${count(total, "row")}; --summary has all`;
  return html`<${Panel} id=${id} title=${title} note=${note}>
    ${rows.length ? html`<${Table} kind="listing" head=${head} rows=${rows} />` : html`<p class="note">None in the record.</p>`}
  <//>`;
}
