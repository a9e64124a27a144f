// A report's timeline, with the buttons that move through it.
import { useState } from "hooks";
import { Timeline } from "timeline";
import { html, Panel } from "view";

export function ZoomingTimeline({ whole: [first, last], narrowest, note, ...drawn }) {
  const [range, setRange] = useState([first, last]);
  const show = (from, to) => {
    const width = Math.min(Math.max(to - from, narrowest), last - first);
    const start = Math.min(Math.max((from + to - width) / 2, first), last - width);
    setRange([start, start + width]);
  };
  const move = (left, right) => () => show(range[0] + left * (range[1] - range[0]), range[1] + right * (range[1] - range[0]));
  const tools = html`
    <button onClick=${move(-0.5, -0.5)} aria-label="Earlier">‹</button>
    <button onClick=${move(0.5, 0.5)} aria-label="Later">›</button>
    <button onClick=${move(0.25, -0.25)}>Zoom in</button>
    <button onClick=${move(-0.5, 0.5)}>Zoom out</button>
    <button onClick=${() => show(first, last)}>Show all</button>`;
  return html`<${Panel} id="timeline" title="Timeline" note=${note} tools=${tools}>
    <${Timeline} ...${drawn} range=${range} onDrag=${show} />
  <//>`;
}
