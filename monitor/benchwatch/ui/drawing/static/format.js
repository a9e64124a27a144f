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

// Such as "4 min 53 s": a unit and the next smaller one.
export function duration(seconds) {
  if (seconds == null) return NONE;
  if (seconds < 10) return `${Number(seconds.toPrecision(2))} s`;
  const units = [[86400, "days"], [3600, "h"], [60, "min"], [1, "s"]];
  const place = seconds >= 172800 ? 0 : seconds >= 3599.5 ? 1 : 2;
  const [[large, largeUnit], [small, smallUnit]] = units.slice(place);
  const rounded = Math.round(seconds / small) * small;
  return [[Math.floor(rounded / large), largeUnit], [(rounded % large) / small, smallUnit]]
    .filter(([n]) => n).flat().join(" ");
}

// A message from the daemon, whose names have underscores.
export const sentence = (text) => text.replaceAll("_", " ");

const ruler = document.createElement("canvas").getContext("2d");
const family = getComputedStyle(document.documentElement).getPropertyValue("--font");

export function textWidth(text, pixels) {
  ruler.font = `${pixels}px ${family}`;
  return ruler.measureText(text).width;
}

export const faultWords = (fault, state) => words(state && state !== "present" ? `${fault}.${state}` : fault);

export function truth(faults) {
  const named = Object.entries(faults).filter(([, state]) => state !== "healthy");
  return named.map(([fault, state]) => faultWords(fault, state)).join(" + ") || "healthy";
}

export const labelWords = ({ faults, assumed, rezeroes = [] }) =>
  (rezeroes.length ? `rezero of ${rezeroes.map(words).join(", ")}` : truth(faults) + (assumed ? " (assumed)" : ""));

export const laneSeries = ({ fault, state }) => `p:${fault}:${state ?? ""}`;

const ACTIONS = { ack: "acknowledged", shelve: "shelved", unshelve: "unshelved", disable: "taken out of service",
  enable: "returned to service" };

export const answerWords = ({ action, by, reason }) => `${ACTIONS[action] ?? action} by ${by}${reason && ` (${reason})`}`;

export const signed = (size, unit) => `${size < 0 ? "−" : "+"}${number(Math.abs(size), 3)} ${unit}`.trim();

export const CAUSES = { instrument: "the instrument", engine: "the engine", either: "instrument or engine" };

export const suspectWords = ({ sensor, size, unit, cause }) =>
  `${words(sensor)} ${size == null ? "is off" : signed(size, unit)} (${CAUSES[cause]})`;

// An alarm's suspects and strongest readings, or its message where it does not come from the network.
export function evidenceWords({ evidence, message, probability, suspects }) {
  const reading = ({ sensor, observed, expected, unit }) =>
    `${words(sensor)} ${number(observed)} ${unit}`.trim() + (expected == null ? "" : `, expected ${number(expected)}`);
  const parts = [...suspects.slice(0, 2).map((suspect) => `suspect ${suspectWords(suspect)}`), ...evidence.slice(0, 2).map(reading)];
  return (probability != null && parts.join("; ")) || sentence(message);
}
