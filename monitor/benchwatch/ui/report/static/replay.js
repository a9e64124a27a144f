// What happened in a replay. The x axis counts steps, so gaps take no room.
import { eachBand } from "bands";
import { stamp } from "clock";
import { count, duration, evidenceWords, faultWords, words } from "format";
import { useMemo } from "hooks";
import { clearOfEdges } from "plot";
import { html, Panel, Table } from "view";
import { ZoomingTimeline } from "zoom";

const FEWEST_POINTS = 20;
const TICKS = [1, 60, 3600].flatMap((unit) => [1, 2, 5, 10, 30].map((n) => n * unit));

export const isDated = (time) => time > 1e8;

// A log without dates counts from 0.
export const logTime = (time) =>
  (isDated(time) ? stamp(time) : `${Math.floor(time / 3600)}${new Date(1000 * time).toISOString().slice(13, 19)}`);

export function ReplayTimeline({ summary: { steps }, step, logs, timeline, account }) {
  const { stride, times } = timeline;
  const drawn = useMemo(() => ({
    x: times.map((_, point) => point * stride),
    lanes: timeline.lanes.map((lane, place) => ({ ...lane, values: timeline.peaks[place] })),
    labels: timeline.labels.map(([faults, start, end]) => ({ faults: JSON.parse(faults), start, end })),
    alarms: timeline.alarms.map(([alarm, start, end]) => ({
      alarm, start, end, state: account.find(({ span }) => span[0] === alarm && span[1] === start)?.episode?.fault_state,
    })),
    bands: eachBand((series) => timeline.tallies.filter(([name]) => name.startsWith(`${series}:`))
      .map(([name, start, end]) => ({ word: name.split(":")[1], start, end }))),
  }), []);
  const logAt = (row) => (logs.length > 1 ? logs.findLast(([, first]) => first <= row)?.[0] : null);
  const tick = (row) => {
    const time = row == null ? null : times[row / stride];
    if (time == null) return null;
    const [date, clock] = logTime(time).split(" ");
    return [clock, logAt(row)?.slice(-16) ?? date].filter(Boolean).join("\n");
  };
  const timeAt = (x) => {
    const row = Math.min(Math.floor(x), steps - 1);
    return [logAt(row), logTime(times[Math.floor(row / stride)] + (row % stride) * step)].filter(Boolean).join(" ");
  };
  const xAxis = { space: 110, size: 40, filter: clearOfEdges(32), incrs: TICKS.map((n) => n * stride), values: (_chart, ticks) => ticks.map(tick) };
  const note = `Drag to zoom. Gaps are left out${stride > 1 ? `, and a point is the highest of ${stride} steps` : ""}.`;
  return html`<${ZoomingTimeline} ...${{ ...drawn, xAxis, timeAt, note }} whole=${[0, steps]} narrowest=${FEWEST_POINTS * stride} />`;
}

export function Account({ account, totals, step, summary: { scores } }) {
  const missed = scores?.detections.reduce((total, row) => total + row.missed, 0) ?? 0;
  const all = totals.reduce((total, [, times]) => total + times, missed);
  const rows = account.map(({ span: [name, start, stop], log, time, verdict, episode }) => [
    logTime(time),
    log,
    faultWords(name, episode?.fault_state),
    duration((stop - start) * step),
    ["right", "not scored"].includes(verdict) ? verdict : html`<b>✕ ${verdict}</b>`,
    verdict === "missed" ? "Labelled, and no alarm named it" : episode && evidenceWords(episode),
  ]);
  const note = [
    ...(all > rows.length ? [`The first ${rows.length} of ${count(all, "row")}`] : []),
    ...totals.slice(0, 12).map(([name, times, steps]) => `${words(name)} ${times}× (${duration(steps * step)})`),
  ].join(" · ");
  return html`<${Panel} id="alarms" title=${missed ? "Alarms and missed faults" : "Alarms"} note=${note}>
    <${Table} kind="listing" head=${["From", "Log", "Alarm or fault", "Lasted", "By the labels", "Strongest evidence"]} rows=${rows} />
  <//>`;
}
