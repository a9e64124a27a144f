// One model version as a graph. Pointing at a node picks out its edges, and a click pins it.
import { chance, count, textWidth, words } from "format";
import { useMemo, useRef, useState } from "hooks";
import { arc, layOut, NODE_HEIGHT } from "layout";
import { useWidth } from "plot";
import { Relatives } from "relatives";
import { html, Key } from "view";

const NARROWEST = 760; // pixels; a phone scrolls sideways rather than shrink the names
const DENSE = 110; // edges; beyond this they are drawn faint
const KINDS = { expert: "Expert's edge", learned: "Learned edge" };
const CHANGES = { fresh: "New in this version", deleted: "Gone in this version" };

export const summary = ({ edges, beta, cases }) =>
  `${count(edges.length, "edge")}, learned from ${count(cases, "step")} · maturity β = ${beta.toFixed(2)} `
  + "(near 0 edges change readily, near 1 they stay)";

// `changes` are the edges added and removed. `chances` and `alarming`, by fault, colour the faults.
export function Network({ version, changes, chances = new Map(), alarming = [] }) {
  const frame = useRef();
  const width = Math.max(NARROWEST, 20 * Math.floor(useWidth(frame) / 20));
  const [pointed, point] = useState(null);
  const [pinned, pin] = useState(null);
  const chosen = [pinned, pointed].find((name) => version.nodes.includes(name));
  const { at, height } = useSteadyLayout(version, width);
  const near = new Set([chosen, ...version.edges.filter((edge) => edge.includes(chosen)).flat()]);
  const edges = useMemo(() => edgesOf(version, changes, at).map(({ ends, kind }) => html`<path
    class="edge ${kind} ${ends.includes(chosen) ? "near" : ""}" d=${arc(...ends.map((end) => at.get(end)))}
    marker-end="url(#arrow-${kind})" />`), [version, changes, at, chosen]);
  const kinds = { ...KINDS, ...(changes && CHANGES) };
  return html`<div class="scroll" ref=${frame} onKeyDown=${({ key }) => key === "Escape" && pin(null)}>
      <svg class="network ${chosen ? "picked" : ""} ${edges.length > DENSE ? "dense" : ""}"
        width=${width} height=${height} viewBox="0 0 ${width} ${height}" role="group" aria-label="The network">
        ${Object.keys(kinds).map((kind) => html`<marker key=${kind} id="arrow-${kind}" class=${kind} viewBox="0 0 8 8" refX="7"
          refY="4" markerWidth="8" markerHeight="8" markerUnits="userSpaceOnUse" orient="auto">
          <path d="M0 1L8 4L0 7z" /></marker>`)}
        <g>${edges}</g>
        ${version.nodes.map((name) => html`<${Node} key=${name} box=${at.get(name)} point=${point}
          pinned=${name === pinned} toggle=${() => pin(name === pinned ? null : name)}
          p=${chances.get(name)} alarm=${alarming.includes(name)} near=${near.has(name)} />`)}
      </svg>
    </div>
    <${Key} entries=${{ fault: "Fault", sensor: "Sensor", ...kinds }} />
    <${Relatives} version=${version} name=${chosen} />`;
}

// Nodes keep their places from version to version, until one comes that has no place yet.
function useSteadyLayout(version, width) {
  const plan = useRef({ nodes: [], faults: [] });
  if (!version.nodes.every((name) => plan.current.nodes.includes(name))) {
    const both = (key) => [...new Set([...plan.current[key], ...version[key]])];
    plan.current = { nodes: both("nodes"), faults: both("faults"), edges: version.edges };
  }
  return useMemo(() => layOut(boxesOf(plan.current), plan.current.edges, width), [plan.current, width]);
}

function Node({ box, p, alarm, near, point, pinned, toggle }) {
  const { name, text, x, y, width, fault } = box;
  const pick = () => point(name), drop = () => point(null);
  const press = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    toggle();
  };
  return html`<g class="node ${fault ? "fault" : ""} ${alarm ? "alarming" : ""} ${near ? "near" : ""}"
    transform="translate(${x} ${y})" style=${{ "--p": p ?? 0 }} tabindex="0" role="button" aria-label=${words(name)}
    aria-pressed=${pinned} onclick=${toggle} onkeydown=${press}
    onpointerenter=${pick} onpointerleave=${drop} onfocus=${pick} onblur=${drop}>
    <rect x=${-width / 2} y=${-NODE_HEIGHT / 2} width=${width} height=${NODE_HEIGHT} rx=${fault ? NODE_HEIGHT / 2 : 4} />
    <text>${alarm && "▲ "}${text}${p >= 0.01 && ` ${chance(p)}`}</text>
  </g>`;
}

function boxesOf({ nodes, faults }) {
  return nodes.map((name) => {
    const fault = faults.includes(name);
    const text = words(name.length > 28 ? `${name.slice(0, 16)}…${name.slice(-10)}` : name);
    return { name, text, fault, width: textWidth(text, 12) + (fault ? 62 : 16) };
  });
}

function edgesOf({ edges, expert_edges }, { added = [], removed = [] } = {}, at) {
  const [expert, fresh] = [expert_edges, added].map((some) => new Set(some.map(String)));
  const kindOf = (key) => (fresh.has(key) ? "fresh" : expert.has(key) ? "expert" : "learned");
  const deleted = removed.filter(([a, b]) => at.has(a) && at.has(b) && !fresh.has(`${b},${a}`));
  return [
    ...deleted.map((ends) => ({ ends, kind: "deleted" })),
    ...edges.map((ends) => ({ ends, kind: kindOf(String(ends)) })),
  ];
}
