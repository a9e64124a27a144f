// The verdict, and what the bench was doing, as bands along the timeline. Time with no record never looks calm.
import { textWidth } from "format";
import { share } from "strips";
import { html } from "view";

export const NO_RECORD = "no_record";
export const STATE_WORDS = {
  monitoring: "Monitoring", learning: "Learning", unfamiliar: "Unfamiliar", idle: "Engine off",
  no_data: "No data", [NO_RECORD]: "No record",
};

export const VERDICT_WORDS = { ok: "OK", partial: "Partial", unknown: "Unknown", fault: "Fault", [NO_RECORD]: "No record" };
export const BANDS = { verdict: ["Verdict", VERDICT_WORDS], state: ["State", STATE_WORDS] };

export const eachBand = (make) => Object.fromEntries(Object.keys(BANDS).map((name) => [name, make(name)]));

// From a chart's series, in which each point holds until the next.
export const bandsOf = (series, words) => eachBand((name) => {
  const bands = [{ word: NO_RECORD, start: -Infinity }];
  series.time.forEach((start, at) => {
    const word = words[name][series[name]?.[at]] ?? NO_RECORD;
    if (word === bands.at(-1).word) return;
    bands.at(-1).end = start;
    bands.push({ word, start });
  });
  return bands;
});

export function Bands({ name, bands, range: [from, to], width }) {
  const [title, texts] = BANDS[name];
  const place = (x) => (Math.min(Math.max(x, from), to) - from) / (to - from);
  return html`<p class="note">${title}</p>
    <ul class="bands" aria-label=${title}>
      ${bands.map(({ word, start, end }) => {
        const left = place(start), size = place(end ?? Infinity) - left, text = texts[word];
        return size > 0 && html`<li class=${word} title=${text} style=${{ left: share(left), width: share(size) }}>
          ${size * width > textWidth(text, 11) + 8 && text}</li>`;
      })}
    </ul>`;
}
