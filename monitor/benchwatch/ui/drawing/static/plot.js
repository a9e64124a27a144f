// A uPlot chart that follows its box and the colour scheme, and rests while out of sight.
import { useEffect, useLayoutEffect, useRef, useState } from "hooks";
import { html } from "view";

const style = getComputedStyle(document.documentElement);
export const colour = (name) => () => style.getPropertyValue(`--${name}`);

export const axis = (options) => ({
  stroke: colour("muted"),
  font: `11px ${style.getPropertyValue("--font")}`,
  grid: { stroke: colour("grid"), width: 1 },
  ticks: { show: false },
  gap: 4,
  ...options,
});

// An x axis's `filter`: a tick's text would be cut off this near either end.
export const clearOfEdges = (pixels) => (chart, ticks) => {
  const { min, max } = chart.scales.x, margin = ((max - min) * pixels * uPlot.pxRatio) / chart.bbox.width;
  return ticks.map((tick) => (tick > min + margin && tick < max - margin ? tick : null));
};

// Returns the function that ends it. A print is made before any observer is told of its layout.
function onResize(element, react) {
  const observer = new ResizeObserver(react), paper = matchMedia("print");
  observer.observe(element);
  paper.onchange = react;
  return () => {
    observer.disconnect();
    paper.onchange = null;
  };
}

// An element's width in pixels, as it changes.
export function useWidth(element) {
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const box = element.current;
    return onResize(box, () => setWidth(box.clientWidth));
  }, []);
  return width;
}

// `options()` builds the chart, anew when `shape` changes. `range` is that of the x axis.
export function Plot({ options, shape, data, range, height, description }) {
  const box = useRef();
  const own = useRef({}).current;
  own.draw = () => {
    const { chart, visible } = own;
    // A chart must not slide away under a drag.
    if (!chart || !visible || chart.dragging) return;
    chart.batch(() => {
      chart.setData(data);
      chart.setScale("x", { min: range[0], max: range[1] });
    });
  };

  useEffect(() => {
    const size = () => ({ width: box.current?.clientWidth ?? 0, height });
    const chart = new uPlot({ legend: { show: false }, ...size(), ...options() }, data, box.current);
    Object.assign(own, { chart, visible: true });
    const stopResizing = onResize(box.current, () => chart.setSize(size()));
    const seen = new IntersectionObserver((entries) => {
      own.visible = entries.at(-1).isIntersecting;
      own.draw();
    }, { rootMargin: "600px" });
    const scheme = matchMedia("(prefers-color-scheme: dark)");
    scheme.onchange = () => chart.redraw(false, true);
    seen.observe(box.current);
    return () => {
      scheme.onchange = null;
      stopResizing();
      seen.disconnect();
      chart.destroy();
    };
  }, [shape, height]);
  useEffect(() => own.draw());

  return html`<div class="plot" ref=${box} role="img" aria-label=${description} />`;
}

// Dragging sideways, by mouse or finger, calls `chosen(from, to)`.
export function enableDrag(chart, chosen) {
  const { over } = chart;
  const position = (event) => Math.min(Math.max(event.offsetX, 0), over.clientWidth);
  const mark = (left, width) => chart.setSelect({ left, width, top: 0, height: over.clientHeight }, false);
  let anchor;
  over.onpointerdown = (event) => {
    if (event.button) return;
    over.setPointerCapture(event.pointerId);
    anchor = position(event);
    chart.dragging = true;
  };
  over.onpointermove = (event) => {
    if (chart.dragging) mark(Math.min(anchor, position(event)), Math.abs(position(event) - anchor));
  };
  over.onpointerup = over.onpointercancel = (event) => {
    const { left, width } = chart.select;
    chart.dragging = false;
    mark(0, 0);
    if (event.type === "pointerup" && width > 3) {
      chosen(chart.posToVal(left, "x"), chart.posToVal(left + width, "x"));
    }
  };
}
