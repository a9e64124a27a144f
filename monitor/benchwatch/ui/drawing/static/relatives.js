// The edges of one node, each with what it does.
import { words } from "format";
import { html } from "view";

export function Relatives({ version: { edges, effects }, name }) {
  const list = (title, own) => html`<div><b>${words(name)} ${title}</b>
    <ul>${edges.filter((edge) => edge[own] === name).map((edge) => html`<li>${words(edge[1 - own])}${" "}
      <span class="note">${effects.filter(({ parent, child }) => parent === edge[0] && child === edge[1])
        .map(({ text }) => text).join("; ")}</span></li>`)}</ul></div>`;
  return html`<div class="relatives" aria-live="polite" tabindex="0">${name
    ? [list("depends on", 1), list("bears on", 0)]
    : html`<p class="note">Point at a node to see its edges, with their directions and sizes. Click it, or press Enter on it, to pin it.</p>`}</div>`;
}

// On paper no node can be pinned.
export const AllEffects = ({ version: { effects } }) => html`<ul class="all-effects">
  ${effects.map(({ parent, child, text }) => html`<li>${words(parent)} → ${words(child)}: ${text}</li>`)}</ul>`;
