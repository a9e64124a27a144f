// Controls stay where the hand expects them, and the keyboard keeps its place.
import { createContext } from "preact";
import { useContext, useEffect, useRef, useState } from "hooks";
import { html } from "view";

const REST = 4000; // ms of stillness, after which a pointer no longer holds a list
const SLIP = 4; // pixels

export const Live = createContext(true);

// A button that sends a command. Unlike a disabled one it keeps the focus, and a double click counts once.
export function Action({ enabled = true, act, children, ...rest }) {
  const usable = useContext(Live) && enabled, busy = useRef(false);
  async function click({ detail }) {
    if (!usable || detail > 1 || busy.current) return;
    busy.current = true;
    await act();
    busy.current = false;
  }
  return html`<button type="button" aria-disabled=${!usable} onClick=${click} ...${rest}>${children}</button>`;
}

// While a pointer moves in the list, its rows keep their places and heights: new ones come last, and
// those that left stay as `gone`. If they change under a resting pointer, it must move before it clicks.
export function SteadyList({ items, keyOf, row, ...rest }) {
  const own = useRef({ shown: [] }).current, list = useRef();
  const [held, setHeld] = useState(false);
  const present = new Map(items.map((item) => [keyOf(item), { item, gone: false }]));
  const kept = held ? own.shown.map(([key, { item }]) => [key, { item, gone: true }]) : [];
  own.shown = [...new Map([...kept, ...present])];
  const places = () => [...list.current.children].map((child) => `${child.dataset.key} ${child.offsetTop}`).join();

  function hold({ clientX, clientY, pointerType }) {
    const isStill = own.rest && Math.hypot(clientX - own.rest.x, clientY - own.rest.y) <= SLIP;
    if (isStill && pointerType === "mouse" && own.rest.places !== places()) return;
    own.rest = null;
    for (const child of list.current.children) child.style.height ||= `${child.getBoundingClientRect().height}px`;
    setHeld(true);
    clearTimeout(own.timer);
    own.timer = setTimeout(() => release({ x: clientX, y: clientY, places: places() }), REST);
  }
  function release(rest) {
    clearTimeout(own.timer);
    own.rest = rest;
    for (const child of list.current.children) child.style.height = "";
    setHeld(false);
  }
  useEffect(() => () => clearTimeout(own.timer), []);
  return html`<ul ref=${list} ...${rest} onpointermove=${hold} onpointerdown=${hold}
    onpointerleave=${({ pointerType }) => pointerType === "mouse" && release(null)}
    onClickCapture=${(event) => own.rest && event.detail && event.stopPropagation()}>
    ${own.shown.map(([key, { item, gone }]) => html`<li key=${key} data-key=${key} class=${gone ? "gone" : ""}>
      <${Live.Consumer}>${(live) => html`<${Live.Provider} value=${live && !gone}>${row(item, gone)}<//>`}<//>
    </li>`)}
  </ul>`;
}

// When the focused control leaves the page or is moved in it, the focus goes back to it or to its panel.
export function keepFocus() {
  let focused, panel;
  document.addEventListener("focusin", ({ target }) => ([focused, panel] = [target, target.closest(".panel")]));
  document.addEventListener("pointerdown", () => (focused = null));
  new MutationObserver(() => {
    if (!focused || document.activeElement !== document.body) return;
    (focused.isConnected ? focused : panel)?.focus({ preventScroll: true });
  }).observe(document.body, { childList: true, subtree: true });
}
