// Where the model has seen health, and what to run next.
import { percent, sentence, words } from "format";
import { html, Panel } from "view";

const edge = (value) => value.toLocaleString("en", { maximumSignificantDigits: 6 });
const cells = ({ edges }) => edges.slice(1).map((end, at) => `${edge(edges[at])} to ${edge(end)}`);
const title = ({ sensor, unit }) => [words(sensor), unit].filter(Boolean).join(", ");

export function Coverage({ coverage: { seen, axes, shares, gaps } }) {
  return html`<${Panel} id="coverage" title="Coverage" note="Where health has been seen. Elsewhere, sensors may go unjudged">
    <div class="coverage">
      ${axes.length > 0 && html`<${Grid} axes=${axes} shares=${shares} />`}
      <div>
        <b>Seen</b><ul>${seen.map((range) => html`<li>${sentence(range)}</li>`)}</ul>
        ${gaps.length > 0 && html`<b>Run next, as next to nothing was seen there</b><ul>${gaps.map((gap) => html`<li>${sentence(gap)}</li>`)}</ul>`}
      </div>
    </div>
  <//>`;
}

function Grid({ axes: [across, up], shares }) {
  const most = Math.max(...shares.flat(), 1e-9);
  const rows = shares.map((row, at) => html`<tr><th scope="row">${up && cells(up)[at]}</th>
    ${row.map((share) => html`<td style=${{ "--share": share / most }}>${share ? percent(share) : "·"}</td>`)}</tr>`);
  return html`<div class="scroll" tabindex="0"><table>
    <caption class="note">${title(across)} across${up && `; ${title(up)} upward`}</caption>
    <tbody>${rows.toReversed()}</tbody>
    <tfoot><tr><td />${cells(across).map((text) => html`<th scope="col">${text}</th>`)}</tr></tfoot>
  </table></div>`;
}
