// Which part of the map is on the screen. Places on the screen are in pixels from the map element's top left corner.

const WHOLE_MAP = { x: 0, y: 0, zoom: 1 };
const MIN_ZOOM = 0.5;
// The mean distance between dots, in pixels, at which most have room for a label, and at the greatest zoom.
const READABLE_SPACING = 60;
const MAX_SPACING = 600;

const map = element("map");
// The points lie between -reach and reach.
const reach = [0, 1].map((axis) => points.reduce((most, point) => Math.max(most, point[axis]), 0.05));

// The point in the middle of the screen. At a zoom of 1 the whole map fits.
let view = { ...WHOLE_MAP };
let size = map.getBoundingClientRect();

const clamp = (value, least, most) => Math.min(most, Math.max(least, value));
const fittingScale = () => Math.max(50, Math.min((0.42 * size.width) / reach[0], (0.46 * size.height) / reach[1]));
const scale = () => view.zoom * fittingScale();
const zoomFor = (spacing) => Math.max(1, (spacing * Math.sqrt(points.length)) / fittingScale());
const allowedZoom = (zoom) => clamp(zoom, MIN_ZOOM, zoomFor(MAX_SPACING));

// Each word's place on the screen.
function screenPlaces() {
  const factor = scale();
  const middleX = size.width / 2, middleY = size.height / 2;
  return points.map(([x, y]) => [middleX + (x - view.x) * factor, middleY - (y - view.y) * factor]);
}

// Moves as near to the wanted view as leaves the middle of the screen on the map, and a dot well inside the screen.
function setView({ x, y, zoom }) {
  view = { x: clamp(x, -reach[0], reach[0]), y: clamp(y, -reach[1], reach[1]), zoom: allowedZoom(zoom) };
  // The whole map is always allowed, though all its dots may be near the edges.
  const [spanX, spanY] = [(0.46 * size.width) / scale(), (0.46 * size.height) / scale()];
  const beyond = (offset, span) => offset - clamp(offset, -span, span);
  let shift = [Infinity, Infinity];
  for (const point of points) {
    const needed = [beyond(point[0] - view.x, spanX), beyond(point[1] - view.y, spanY)];
    if (Math.hypot(...needed) < Math.hypot(...shift)) shift = needed;
    if (shift[0] === 0 && shift[1] === 0) return;
  }
  view.x += shift[0];
  view.y += shift[1];
}

function panBy(dx, dy) {
  setView({ ...view, x: view.x - dx / scale(), y: view.y + dy / scale() });
}

// Keeps what is at (x, y) on the screen in its place.
function zoomBy(factor, [x, y] = [size.width / 2, size.height / 2]) {
  const zoom = allowedZoom(view.zoom * factor);
  const change = (1 - view.zoom / zoom) / scale();
  setView({ x: view.x + (x - size.width / 2) * change, y: view.y - (y - size.height / 2) * change, zoom });
}

function centreOn(word) {
  setView({ x: points[word][0], y: points[word][1], zoom: Math.max(view.zoom, zoomFor(READABLE_SPACING)) });
}

