// The edges of one node, in words.
import { words } from "format";
import { html } from "view";

export function Relatives({ version: { edges }, name }) {
  const list = (own) => edges.filter((edge) => edge[own] === name).map((edge) => words(edge[1 - own])).join(", ");
  return html`<p class="note relatives" aria-live="polite">${name
    ? `${words(name)} depends on: ${list(1) || "nothing"}. It bears on: ${list(0) || "nothing"}.`
    : "Point at a node to see its edges alone. Click it, or press Enter on it, to pin it."}</p>`;
}
