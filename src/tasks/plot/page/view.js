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
// The pixels to a unit at which points fit that lie up to x and y from the middle of the screen.
const scaleFor = ([x, y]) => Math.max(50, Math.min((0.42 * size.width) / x, (0.46 * size.height) / y));
const fittingScale = () => scaleFor(reach);
const scale = () => view.zoom * fittingScale();
const zoomFor = (spacing) => Math.max(1, (spacing * Math.sqrt(points.length)) / fittingScale());
const allowedZoom = (zoom) => clamp(zoom, MIN_ZOOM, zoomFor(MAX_SPACING));

// Each word's place on the screen.
function screenPlaces() {
  const factor = scale();
  const middleX = size.width / 2, middleY = size.height / 2;
  return points.map(([x, y]) => [middleX + (x - view.x) * factor, middleY - (y - view.y) * factor]);
}

// Moves as near to the wanted view as leaves the middle of the screen on the map.
function setView({ x, y, zoom }) {
  view = { x: clamp(x, -reach[0], reach[0]), y: clamp(y, -reach[1], reach[1]), zoom: allowedZoom(zoom) };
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

// Unless the words are all well inside the screen, moves to their middle and zooms out as far as they need.
function bringIntoView(some) {
  const ranges = [0, 1].map((axis) => {
    const values = some.map((word) => points[word][axis]);
    return [Math.min(...values), Math.max(...values)];
  });
  const zoomAbout = (middle) => {
    const furthest = ranges.map(([low, high], axis) => Math.max(middle[axis] - low, high - middle[axis]));
    return scaleFor(furthest) / fittingScale();
  };
  if (zoomAbout([view.x, view.y]) >= 0.99 * view.zoom) return;
  const [x, y] = ranges.map(([low, high]) => (low + high) / 2);
  setView({ x, y, zoom: Math.min(view.zoom, zoomAbout([x, y])) });
}

function centreOn(word) {
  setView({ x: points[word][0], y: points[word][1], zoom: Math.max(view.zoom, zoomFor(READABLE_SPACING)) });
}

