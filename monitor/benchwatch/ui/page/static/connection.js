// The link to the daemon: its feed, and requests to it.
import { useEffect, useState } from "hooks";

const PATIENCE = 4000; // ms without a message, of which the daemon sends four a second
const RETRY = 1500;

// The bench's state as last heard. `link` is "connecting", "live", "stopped" or "lost".
export function useFeed() {
  const [feed, setFeed] = useState({ link: "connecting" });
  useEffect(() => listen(setFeed), []);
  return feed;
}

function listen(show, state = {}) {
  const socket = new WebSocket(new URL("feed", location.href).href.replace(/^http/, "ws"));
  socket.binaryType = "arraybuffer";
  const update = (changes) => show((state = { ...state, ...changes }));
  // A pulled cable or a frozen daemon closes nothing, so silence counts too.
  let watchdog = setTimeout(giveUp, PATIENCE);
  function giveUp(event) {
    clearTimeout(watchdog);
    socket.onmessage = socket.onclose = null;
    socket.close();
    update({ link: event?.code === 1001 || state.link === "stopped" ? "stopped" : "lost" });
    setTimeout(() => listen(show, state), RETRY);
  }
  socket.onclose = giveUp;
  socket.onmessage = ({ data }) => {
    clearTimeout(watchdog);
    watchdog = setTimeout(giveUp, PATIENCE);
    if (typeof data !== "string") return update({ series: append(state, new Float64Array(data)) });
    const changes = JSON.parse(data);
    state = { ...state, ...changes, link: "live", heard: Date.now() / 1000 };
    // A new layout's rows follow at once, and until then the charts keep what they have.
    if (changes.layout) state.series = Object.fromEntries(changes.layout.columns.map((name) => [name, []]));
    else show(state);
  };
}

function append({ series, layout: { columns, capacity } }, rows) {
  columns.forEach((name, column) => {
    const values = series[name];
    for (let at = column; at < rows.length; at += columns.length) {
      values.push(Number.isFinite(rows[at]) ? rows[at] : null);
    }
    values.splice(0, values.length - capacity);
  });
  return series;
}

async function request(path, options) {
  const response = await fetch(path, { signal: AbortSignal.timeout(15000), ...options });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

const failure = (error) => ({ ok: false, message: error.message });

// Always resolves, to {ok, message}.
export function post(path, body) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  return request(path, options).then((response) => response.json()).catch(failure);
}

// Hands the file at `path` to the browser, and resolves as `post` does.
export function save(path) {
  return request(path, { signal: null }).then(async (response) => {
    const download = response.headers.get("Content-Disposition").match(/filename="(.*)"/)[1];
    const href = URL.createObjectURL(await response.blob());
    Object.assign(document.createElement("a"), { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
    return { ok: true, message: "The readings are downloaded" };
  }).catch(failure);
}

// What is at `path`, read again when `revision` changes. A null path keeps the last answer.
export function useResource(path, revision) {
  const [value, setValue] = useState(null);
  useEffect(() => {
    let wanted = path != null;
    const load = () => wanted && request(path).then((response) => response.json())
      .then((found) => wanted && setValue(found), () => setTimeout(load, RETRY));
    load();
    return () => (wanted = false);
  }, [path, revision]);
  return value;
}
