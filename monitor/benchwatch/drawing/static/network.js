// One model version as a graph. Pointing at a node, or tabbing to it, picks out its edges.
import { chance, count, words } from "format";
import { useLayoutEffect, useMemo, useRef, useState } from "hooks";
import { arc, layOut, NODE_HEIGHT } from "layout";
import { html, Key } from "view";

const NARROWEST = 760; // pixels; a phone scrolls sideways rather than shrink the names
const DENSE = 110; // edges; beyond this they are drawn faint
const MARKED = 10; // the last edits of a version
const KINDS = { expert: "Expert's edge", learned: "Learned edge", fresh: "Latest edit", deleted: "Just deleted" };

export const summary = ({ edges, beta, cases }) =>
  `${count(edges.length, "edge")} · maturity β = ${beta.toFixed(2)} · learned from ${count(cases, "case")}`;

// `edits` are marked. `chances` and `alarming`, by fault, colour the faults.
export function Network({ version, edits = version.edits, chances = new Map(), alarming = [] }) {
  const frame = useRef();
  const [width, setWidth] = useState(NARROWEST);
  const [chosen, choose] = useState(null);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([{ contentRect }]) =>
      setWidth(Math.max(NARROWEST, 20 * Math.floor(contentRect.width / 20))));
    observer.observe(frame.current);
    return () => observer.disconnect();
  }, []);
  const { at, height } = useMemo(
    () => layOut(boxesOf(version), version.edges, width),
    [String(version.nodes), String(version.edges), width],
  );
  const near = new Set([chosen, ...version.edges.filter((edge) => edge.includes(chosen)).flat()]);
  const edges = useMemo(() => edgesOf(version, edits.slice(-MARKED), at).map(({ ends, kind }) => html`<path
    class="edge ${kind} ${ends.includes(chosen) ? "near" : ""}" d=${arc(...ends.map((end) => at.get(end)))}
    marker-end="url(#arrow-${kind})" />`), [version, edits, at, chosen]);
  return html`<div class="scroll" ref=${frame}>
      <svg class="network ${chosen ? "picked" : ""} ${edges.length > DENSE ? "dense" : ""}"
        width=${width} height=${height} role="group" aria-label="The network">
        ${Object.keys(KINDS).map((kind) => html`<marker id="arrow-${kind}" class=${kind} viewBox="0 0 8 8" refX="7"
          refY="4" markerWidth="8" markerHeight="8" markerUnits="userSpaceOnUse" orient="auto">
          <path d="M0 1L8 4L0 7z" /></marker>`)}
        ${edges}
        ${[...at.values()].map((box) => html`<${Node} key=${box.name} box=${box} choose=${choose}
          p=${chances.get(box.name)} alarm=${alarming.includes(box.name)} near=${near.has(box.name)} />`)}
      </svg>
    </div>
    <${Key} entries=${{ fault: "Fault", sensor: "Sensor", ...KINDS }} />
    <p class="note relatives" aria-live="polite">${relatives(version, chosen)}</p>`;
}

function Node({ box, p, alarm, near, choose }) {
  const { name, text, x, y, width, fault } = box;
  const pick = () => choose(name), drop = () => choose(null);
  return html`<g class="node ${fault ? "fault" : ""} ${alarm ? "alarming" : ""} ${near ? "near" : ""}"
    transform="translate(${x} ${y})" style=${{ "--p": p ?? 0 }} tabindex="0" role="img" aria-label=${words(name)}
    onpointerenter=${pick} onpointerleave=${drop} onfocus=${pick} onblur=${drop}>
    <rect x=${-width / 2} y=${-NODE_HEIGHT / 2} width=${width} height=${NODE_HEIGHT} rx=${fault ? NODE_HEIGHT / 2 : 4} />
    <text>${alarm && "▲ "}${text}${p >= 0.01 && ` ${chance(p)}`}</text>
  </g>`;
}

function boxesOf({ nodes, faults }) {
  const ruler = document.createElement("canvas").getContext("2d");
  ruler.font = `12px ${getComputedStyle(document.body).fontFamily}`;
  return nodes.map((name) => {
    const fault = faults.includes(name);
    const text = words(name.length > 28 ? `${name.slice(0, 16)}…${name.slice(-10)}` : name);
    return { name, text, fault, width: ruler.measureText(text).width + (fault ? 62 : 16) };
  });
}

function edgesOf({ edges, expert_edges }, edits, at) {
  const expert = new Set(expert_edges.map(String)), present = new Set(edges.map(String));
  const edited = new Set(edits.flatMap(({ parent, child }) => [`${parent},${child}`, `${child},${parent}`]));
  const kindOf = (key) => (edited.has(key) ? "fresh" : expert.has(key) ? "expert" : "learned");
  const deleted = edits.map(({ parent, child }) => [parent, child])
    .filter(([a, b]) => at.has(a) && at.has(b) && !present.has(`${a},${b}`) && !present.has(`${b},${a}`));
  return [
    ...deleted.map((ends) => ({ ends, kind: "deleted" })),
    ...edges.map((ends) => ({ ends, kind: kindOf(String(ends)) })),
  ];
}

function relatives({ edges }, name) {
  if (!name) return "Point at a node, or tab to it, to see its edges alone.";
  const list = (own) => edges.filter((edge) => edge[own] === name).map((edge) => words(edge[1 - own])).join(", ");
  return `${words(name)} depends on: ${list(1) || "nothing"}. It bears on: ${list(0) || "nothing"}.`;
}
