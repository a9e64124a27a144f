// How the diagnosis agrees with the labels, step by step.
import { percent, words } from "format";
import { axis, colour, Plot } from "plot";
import { html, Panel } from "view";

export function Confusion({ confusion }) {
  const rank = (name) => (name === "healthy" ? 0 : name[0] === "(" ? 3 : name === "unexplained" ? 2 : 1);
  const classes = (side) => [...new Set(confusion.map((cell) => cell[side]))]
    .sort((a, b) => rank(a) - rank(b) || a.localeCompare(b, "en", { numeric: true }));
  const labelled = classes(0);
  const diagnosed = [...new Set([...labelled, ...classes(1)])];
  const row = (truth) => {
    const steps = new Map(confusion.filter((cell) => cell[0] === truth).map((cell) => cell.slice(1)));
    const total = [...steps.values()].reduce((a, b) => a + b);
    return html`<tr>
      <th scope="row">${words(truth)}</th>
      ${diagnosed.map((said) => html`<td class=${said === truth ? "agreed" : ""} style=${{ "--share": (steps.get(said) ?? 0) / total }}
        title="${percent((steps.get(said) ?? 0) / total)} of ${words(truth)}">${steps.get(said)?.toLocaleString("en")}</td>`)}
    </tr>`;
  };
  return html`<${Panel} id="confusion" title="Confusion matrix"
    note="Steps, by their label (rows) and their likeliest diagnosis (columns). The shade is the share of the row.">
    <div class="scroll" tabindex="0"><table class="confusion ${diagnosed.length > 11 ? "wide" : ""}">
      <thead><tr><td />${diagnosed.map((name) => html`<th scope="col"><span>${words(name)}</span></th>`)}</tr></thead>
      <tbody>${labelled.map(row)}</tbody>
    </table></div>
  <//>`;
}

export function Calibration({ calibration }) {
  const said = calibration.map(([probability]) => probability);
  const description = calibration.map(([p, share, n]) => `said ${percent(p)}, true in ${percent(share)} of ${n}`).join("; ");
  const data = [[-1, ...said, 2], [-1, ...said, 2], [null, ...calibration.map(([, share]) => share), null]];
  return html`<${Panel} id="calibration" title="Calibration" note="On the dashed line, a probability means what it says">
    <${Plot} options=${() => options(calibration)} data=${data} range=${[-0.04, 1.04]} height=${290} description=${description} />
    <p class="note">Beside each point is the number of probabilities that it stands for.</p>
  <//>`;
}

function options(calibration) {
  const side = (label) => axis({
    label, labelSize: 18, labelFont: `12px ${colour("font")()}`, splits: [0, 0.25, 0.5, 0.75, 1],
    values: (_chart, ticks) => ticks.map(percent),
  });
  const short = new Intl.NumberFormat("en", { notation: "compact" });
  const writeCounts = (chart) => {
    Object.assign(chart.ctx, { fillStyle: colour("muted")(), textAlign: "center", textBaseline: "middle" });
    chart.ctx.font = `${11 * uPlot.pxRatio}px ${colour("font")()}`;
    for (const [p, share, n] of calibration) {
      chart.ctx.fillText(short.format(n), chart.valToPos(p, "x", true), chart.valToPos(share, "y", true) - 12 * uPlot.pxRatio);
    }
  };
  return {
    scales: { x: { time: false }, y: { range: [-0.04, 1.1] } },
    series: [
      {},
      { stroke: colour("muted"), dash: [5, 5], points: { show: false } },
      { stroke: colour("accent"), width: 2, points: { show: true, size: 8, fill: colour("accent") } },
    ],
    axes: [{ ...side("Probability given to a fault"), size: 22 }, { ...side("How often it was there"), size: 42 }],
    cursor: { show: false },
    hooks: { draw: [writeCounts] },
  };
}
