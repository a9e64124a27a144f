// Templates, and the small parts that every panel is made of. Interpolated text is never markup.
import htm from "htm";
import { h } from "preact";

export const html = htm.bind(h);

export function Panel({ id, title, note, tools, children }) {
  return html`<section class="panel" tabindex="-1" id=${id} aria-labelledby="${id}-title">
    <header>
      <h2 id="${id}-title">${title}</h2>
      ${note && html`<p class="note">${note}</p>`}
      ${tools && html`<div class="tools">${tools}</div>`}
    </header>
    ${children}
  </section>`;
}

// The first cell of each row names it.
export function Table({ head, rows, kind = "" }) {
  return html`<div class="scroll" tabindex="0">
    <table class=${kind}>
      <thead><tr>${head.map((title) => html`<th scope="col">${title}</th>`)}</tr></thead>
      <tbody>
        ${rows.map(([name, ...cells]) => html`<tr>
          <th scope="row">${name}</th>
          ${cells.map((cell) => html`<td>${cell}</td>`)}
        </tr>`)}
      </tbody>
    </table>
  </div>`;
}

export function Key({ entries }) {
  return html`<ul class="key">
    ${Object.entries(entries).map(([kind, text]) => html`<li><i class="key-${kind}" />${text}</li>`)}
  </ul>`;
}
