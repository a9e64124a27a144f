// Stretches of time above the timeline's lanes. Those that overlap get rows of their own.
import { textWidth } from "format";
import { html } from "view";

const FONT = 11, MARGIN = 8; // pixels

export const covers = ({ start, end }, x) => start <= x && x <= (end ?? Infinity);

// Gives each span in `range` a row and its place in pixels. One with no room for its text keeps its bar.
export function arrange(spans, [from, to], width, mostRows) {
  const position = (x) => (width * (Math.min(Math.max(x, from), to) - from)) / (to - from);
  const texts = Array(mostRows).fill(-Infinity), bars = [...texts];
  const inside = spans.filter(({ start, end }) => start <= to && (end ?? Infinity) >= from);
  return inside.sort((a, b) => a.start - b.start).map((span) => {
    const left = position(span.start), right = position(span.end ?? Infinity);
    const length = Math.min(textWidth(span.text, FONT) + MARGIN, width);
    const textLeft = Math.min(left, width - length);
    let row = texts.findIndex((end) => end <= textLeft);
    const named = row >= 0;
    if (!named) row = bars.indexOf(Math.min(...bars));
    texts[row] = Math.max(texts[row], right, named ? textLeft + length : 0);
    bars[row] = Math.max(bars[row], right);
    return { ...span, row, left: left / width, right: right / width, textLeft: named ? textLeft / width : null };
  });
}

export const share = (fraction) => `${100 * fraction}%`;

export function Strip({ name, placed, rows, describe }) {
  const unnamed = placed.filter(({ textLeft }) => textLeft == null).length;
  return html`<p class="note">${name}${unnamed > 0 && html`<br />${unnamed} more: point or zoom in`}</p>
    <ul class="strip" aria-label=${name} style=${{ "--rows": rows }}>
      ${placed.map((span) => html`<li class=${span.kind} style=${{ "--row": span.row }} title=${describe(span)}>
        <i style=${{ left: share(span.left), width: share(span.right - span.left) }} />
        ${span.textLeft != null && html`<span style=${{ left: share(span.textLeft) }}>${span.text}</span>`}
      </li>`)}
    </ul>`;
}
