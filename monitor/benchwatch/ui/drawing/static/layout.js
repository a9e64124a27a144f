// Where the network's nodes go: causes above effects, neighbours near, and no box on another.
// A force layout fits the width however dense the graph is, where a layered one grows without end.
export const NODE_HEIGHT = 26;
const RADIUS = 27; // of the circle kept free around a node, once x is squeezed to make it round
const ROOM = 2.1; // area per node, in such circles

// boxes: [{name, width, fault}]. Returns the height, and each box by name with its x and y.
export function layOut(boxes, edges, width) {
  const widest = Math.max(...boxes.map((box) => box.width));
  const squeeze = (widest + 30) / (2 * RADIUS);
  const across = (width - widest - 8) / squeeze;
  const perRow = across / (2 * RADIUS) + 1;
  const depthFor = (count) => Math.max(1, (ROOM * count) / perRow - 1) * 1.75 * RADIUS;
  const faults = boxes.filter((box) => box.fault).length;
  const border = depthFor(faults); // faults stay above it, and sensors below
  const down = border + 2 * RADIUS + depthFor(boxes.length - faults);
  const order = causesFirst(boxes, edges);
  const nodes = order.map((box, place) => {
    const level = (down * place) / Math.max(order.length - 1, 1);
    return { ...box, level, x: across * ((0.5 + place * 0.618) % 1), y: level };
  });
  const links = edges.map(([source, target]) => ({ source, target }));
  const simulation = d3.forceSimulation(nodes).stop()
    .force("link", d3.forceLink(links).id((node) => node.name).distance(2 * RADIUS))
    .force("spread", d3.forceManyBody().strength(-260).distanceMax(8 * RADIUS))
    .force("level", d3.forceY((node) => node.level).strength(0.5))
    .force("centre", d3.forceX(across / 2).strength(0.03))
    .force("apart", d3.forceCollide(RADIUS).iterations(3));
  for (let tick = 0; tick < 300; tick++) {
    simulation.tick();
    for (const node of nodes) {
      node.x = Math.min(Math.max(node.x, 0), across);
      node.y = Math.min(Math.max(node.y, node.fault ? 0 : border + 2 * RADIUS), node.fault ? border : down);
    }
  }
  // Stretching parts boxes further, and makes the edges of a dense graph less flat.
  const height = Math.max(down, Math.min(8 * edges.length, 26 * boxes.length, 640));
  const share = (axis) => {
    const values = nodes.map((node) => node[axis]), least = Math.min(...values), span = Math.max(...values) - least;
    return (node) => (span > 1 ? (node[axis] - least) / span : 0.5);
  };
  const [sideways, downwards] = [share("x"), share("y")];
  const used = Math.min(width - widest - 8, boxes.length * widest);
  const place = (node) =>
    ({ ...node, x: width / 2 + (sideways(node) - 0.5) * used, y: NODE_HEIGHT + downwards(node) * height });
  return { height: height + 2 * NODE_HEIGHT, at: new Map(nodes.map((node) => [node.name, place(node)])) };
}

function causesFirst(boxes, edges) {
  const incoming = Map.groupBy(edges, ([, child]) => child);
  const depths = new Map();
  const depth = (name) => {
    if (!depths.has(name)) {
      depths.set(name, Math.max(0, ...(incoming.get(name) ?? []).map(([parent]) => depth(parent) + 1)));
    }
    return depths.get(name);
  };
  return boxes.toSorted((a, b) => b.fault - a.fault || depth(a.name) - depth(b.name));
}

// A gentle arc from the rim of one box to the rim of the other.
export function arc(from, to) {
  const bend = { x: (from.x + to.x) / 2 + (to.y - from.y) * 0.08, y: (from.y + to.y) / 2 - (to.x - from.x) * 0.04 };
  const rim = (box, margin) => {
    const dx = bend.x - box.x, dy = bend.y - box.y;
    const share = Math.min((box.width / 2 + margin) / Math.abs(dx), (NODE_HEIGHT / 2 + margin) / Math.abs(dy), 1);
    return `${box.x + share * dx} ${box.y + share * dy}`;
  };
  return `M${rim(from, 0)} Q${bend.x} ${bend.y} ${rim(to, 2)}`;
}
