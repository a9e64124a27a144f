// What the bench was doing, as a band along the timeline. Time with no record never looks calm.
import { textWidth } from "format";
import { share } from "strips";
import { html } from "view";

export const NO_RECORD = "no_record";
export const STATE_WORDS = {
  monitoring: "Monitoring", learning: "Learning", unfamiliar: "Unfamiliar", idle: "Engine off",
  no_data: "No data", [NO_RECORD]: "No record",
};

// From a chart's series, in which each point holds until the next.
export function bandsOf(series, words) {
  const bands = [{ word: NO_RECORD, start: -Infinity }];
  series.time.forEach((start, at) => {
    const word = words.state[series.state?.[at]] ?? NO_RECORD;
    if (word === bands.at(-1).word) return;
    bands.at(-1).end = start;
    bands.push({ word, start });
  });
  return bands;
}

export function Bands({ bands, range: [from, to], width }) {
  const place = (x) => (Math.min(Math.max(x, from), to) - from) / (to - from);
  return html`<p class="note">State</p>
    <ul class="bands" aria-label="State">
      ${bands.map(({ word, start, end }) => {
        const left = place(start), size = place(end ?? Infinity) - left, text = STATE_WORDS[word];
        return size > 0 && html`<li class=${word} title=${text} style=${{ left: share(left), width: share(size) }}>
          ${size * width > textWidth(text, 11) + 8 && text}</li>`;
      })}
    </ul>`;
}
