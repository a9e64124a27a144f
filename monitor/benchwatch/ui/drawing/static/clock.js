// Times as a clock shows them: in the browser's zone, unless `setZone` names another.
import { clearOfEdges } from "plot";

const MINUTE = 60, HOUR = 3600, DAY = 86400;
let formatter;

export function setZone(timeZone) {
  formatter = new Intl.DateTimeFormat("sv-SE", { dateStyle: "short", timeStyle: "medium", timeZone });
}
setZone();

export const zone = () => formatter.resolvedOptions().timeZone;

// Such as 2026-12-15 10:30:00.
export const stamp = (time) => formatter.format(1000 * time);

// The date is left out when it is today's.
export function moment(time) {
  const text = stamp(time);
  return text.slice(0, 10) === stamp(Date.now() / 1000).slice(0, 10) ? text.slice(11) : text;
}

export function timeAxis(space) {
  const part = (step) => (step >= DAY ? [5, 10] : step >= 6 * HOUR ? [5, 16] : [11, step >= MINUTE ? 16 : 19]);
  function splits(_chart, _axis, from, to, step) {
    const offset = Date.parse(`${stamp(to).replace(" ", "T")}Z`) / 1000 - Math.floor(to);
    const first = Math.ceil((from + offset) / step) * step - offset;
    return Array.from({ length: Math.floor((to - first) / step) + 1 }, (_, n) => first + n * step);
  }
  return {
    space,
    splits,
    filter: clearOfEdges(14),
    incrs: [10, 30, ...[1, 2, 5, 10, 15, 30].map((n) => n * MINUTE), ...[1, 3, 6, 12].map((n) => n * HOUR),
      ...[1, 2, 7, 30, 365, 3650].map((n) => n * DAY)],
    values: (_chart, ticks, _axis, _space, step) => ticks.map((time) => time && stamp(time).slice(...part(step))),
  };
}
