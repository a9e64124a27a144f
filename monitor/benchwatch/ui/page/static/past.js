// The stretch of time on show: the live rows, and before them what the store holds.
import { useResource } from "connection";
import { useState } from "hooks";

const LIVE_WINDOWS = [300, 900, 3600]; // in points
const LONG_WINDOWS = [8, 24, 168].map((hours) => 3600 * hours);

export function useView({ link, layout, series, stored_until }) {
  const { resolution, capacity } = layout;
  const short = LIVE_WINDOWS.map((points) => points * resolution);
  const windows = [...short, ...LONG_WINDOWS.filter((seconds) => seconds > short.at(-1))];
  const [{ seconds, until }, look] = useState({ seconds: short[1], until: null });
  const newest = series.time?.at(-1) ?? stored_until, end = until ?? newest;
  const range = [end - seconds, end], liveFrom = series.time?.[0] ?? Infinity;

  // A little more than the range, in rounded times, so that it is asked for seldom.
  const grain = seconds / 8, round = (time, up) => grain * (Math.floor(time / grain) + up);
  const query = `start=${round(range[0], 0)}&end=${round(range[1], 1)}`;
  const isNeeded = link === "live" && newest != null && range[0] < liveFrom;
  const stored = useResource(isNeeded ? `history?${query}` : null,
    `${layout.epoch} ${Math.floor(liveFrom / ((capacity * resolution) / 2))}`);
  return {
    windows, seconds, range, newest,
    query: newest == null ? "" : query,
    following: until == null,
    lanes: layout.lanes.length ? layout.lanes : (stored?.lanes ?? []),
    series: stored && range[0] < liveFrom ? joined(stored.series, series, liveFrom) : { time: [], ...series },
    look: (length, time = until) => look({ seconds: length, until: time == null || time >= newest ? null : time }),
  };
}

function joined(stored, live, liveFrom) {
  const count = stored.time.findLastIndex((time) => time < liveFrom) + 1;
  const names = Object.keys(live.time?.length ? live : stored);
  const before = (name) => stored[name]?.slice(0, count) ?? Array(count).fill(null);
  return Object.fromEntries(names.map((name) => [name, before(name).concat(live[name] ?? [])]));
}
