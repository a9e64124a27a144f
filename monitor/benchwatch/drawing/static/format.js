// Numbers, names and times as people read them. What is unknown is a dash, never a zero.
const NONE = "–";

export const words = (name) => name.replaceAll("_", " ").replaceAll(".", ": ");

export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

export function percent(p) {
  if (p == null) return NONE;
  if (p > 0.99 && p < 1) return ">99%";
  return p > 0 && p < 0.01 ? "<1%" : `${Math.round(100 * p)}%`;
}

// A model is never certain, though its probability may round to 0 or 1.
export const chance = (p) => percent(p == null ? p : Math.min(Math.max(p, 1e-9), 1 - 1e-9));

export function number(value, digits = 4) {
  if (typeof value !== "number") return value ?? NONE;
  if (Math.abs(value) >= 10 ** digits) return Math.round(value).toString();
  return value ? value.toPrecision(digits) : "0";
}

export function duration(seconds) {
  if (seconds == null) return NONE;
  const units = [[172800, 86400, "days"], [7200, 3600, "h"], [120, 60, "min"], [0, 1, "s"]];
  const [, size, unit] = units.find(([from]) => Math.abs(seconds) >= from);
  return `${Number((seconds / size).toPrecision(3))} ${unit}`;
}

export const utcStamp = (time) => new Date(1000 * time).toISOString().slice(0, 19).replace("T", " ");

export const localStamp = (time) => utcStamp(time - 60 * new Date(1000 * time).getTimezoneOffset());

// The date is left out when it is today's.
export function moment(time) {
  const stamp = localStamp(time);
  return stamp.slice(0, 10) === localStamp(Date.now() / 1000).slice(0, 10) ? stamp.slice(11) : stamp;
}

export const faultWords = (fault, state) => words(state && state !== "present" ? `${fault}.${state}` : fault);

export function truth(faults) {
  const named = Object.entries(faults).filter(([, state]) => state !== "healthy");
  return named.map(([fault, state]) => faultWords(fault, state)).join(" + ") || "healthy";
}
