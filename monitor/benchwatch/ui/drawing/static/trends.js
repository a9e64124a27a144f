// The sensors that drift, and how long they have left.
import { number, signed, words } from "format";
import { html, Panel, Table } from "view";

const left = (hours) => (hours == null ? "no limit in reach" : hours[1] === 0 ? "reached"
  : `${hours.map((end) => (end < 10 ? end.toFixed(1) : number(end, 2))).join(" to ")} h`);

export function Trends({ trends }) {
  const rows = trends.map(({ sensor, departure, rate_per_hour, hours_to_limit, unit }) =>
    [words(sensor), signed(departure, unit), signed(rate_per_hour, unit), html`<b>${left(hours_to_limit)}</b>`]);
  return html`<${Panel} id="trends" title="Trends" note="In running hours, if the engine is run as lately">
    ${rows.length ? html`<${Table} head=${["Sensor", "Off by", "Each hour", "Until its limit"]} rows=${rows} />`
      : html`<p class="note">No drift found. It takes at least three running hours to find one.</p>`}
  <//>`;
}
