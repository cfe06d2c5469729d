// Draws the map, and says what has been drawn where. Words reach the page only as text nodes, never as markup.

// What is on the screen now.
let drawn = { places: [], visible: [], marked: new Set(), labels: new Map() };

function shape(tag, attributes, text = "") {
  const node = document.createElementNS(map.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return node;
}

const inPath = ([x, y]) => `${Math.round(10 * x) / 10} ${Math.round(10 * y) / 10}`;
const segment = (from, to) => `M${inPath(from)}L${inPath(to)}`;

// One path for each colour is far quicker than an element for each word.
function pathsByColour(some, colour, outline, attributes = {}) {
  const outlines = new Map();
  for (const word of some) outlines.set(colour(word), (outlines.get(colour(word)) ?? "") + outline(word));
  return [...outlines].map(([stroke, d]) => shape("path", { stroke, d, ...attributes }));
}

function styleOf(word) {
  if (word === state.chosen || isHead(word)) return STYLES.leading;
  return drawn.marked.has(word) ? STYLES.marked : STYLES.plain;
}

function draw() {
  const places = screenPlaces();
  const { chosen } = state;
  const isVisible = (word) => isOnScreen(boxAround(...places[word], 0, 0));
  const visible = mapWords.filter(isVisible);
  const picked = chosen === null ? state.matches : [chosen, ...neighboursOnMap(chosen)];
  const marked = new Set([...visible.filter(isHead), ...picked.filter(isVisible)]);
  const others = visible.filter((word) => !marked.has(word) && !isDimmed(word));
  // In a gap between groups, signposts show the way.
  const distant = visible.every(isDimmed) ? mapWords.filter((word) => !isDimmed(word)) : [];
  drawn = { places, visible, marked };
  drawn.labels = placeLabels([...marked], others, distant, places, styleOf);

  drawDots();
  drawLabels((word) => picked.length > 0 && state.category === null && !marked.has(word));
  drawFocus();
  element("crosshair").setAttribute("d", `M${size.width / 2 - 8} ${size.height / 2}h16m-8 -8v16`);
}

function drawDots() {
  const { places, visible } = drawn;
  const dot = (word) => `M${inPath(places[word])}h0`;
  const colour = (word) => (state.category === null || isDimmed(word) ? colourOf(word) : categories[state.category].colour);
  element("dots").setAttribute("stroke-width", visible.length > 5000 ? 3.5 : 6);
  element("dots").replaceChildren(
    ...pathsByColour(visible.filter(isDimmed), () => grey, dot, { class: "dimmed" }),
    ...pathsByColour(visible.filter((word) => !isDimmed(word)), colour, dot),
  );
  const spoke = (word) => segment(places[word], places[heads[word]]);
  element("spokes").replaceChildren(...pathsByColour(heads.keys(), colourOf, spoke));
}

const ringedWords = () => (areFew([...drawn.marked]) ? [...drawn.marked] : []);

// Rings the marked words, and joins the word in focus to its neighbours. Hovering redraws nothing else, so no
// label moves away from under the pointer.
function drawFocus() {
  const { places } = drawn;
  const focus = state.hovered ?? state.chosen;
  const near = focus === null ? [] : neighboursOnMap(focus);
  const ringed = [...ringedWords(), ...near, ...(focus === null ? [] : [focus])];
  const ring = (word) => {
    const [cx, cy] = places[word];
    return shape("circle", { cx, cy, r: styleOf(word).radius, fill: colourOf(word) });
  };
  element("links").setAttribute("d", near.map((word) => segment(places[focus], places[word])).join(""));
  element("marks").replaceChildren(...ringed.map(ring));
}

function drawLabels(isFaint) {
  const texts = [], leaders = [];
  for (const [word, { left, right, top, bottom, style, isAway, arrow }] of drawn.labels) {
    const y = (top + bottom) / 2;
    const dot = drawn.places[word];
    const text = shape("text", { x: left, y }, arrow ? `${arrow} ${shortName(word)}` : shortName(word));
    text.style.font = style.font;
    text.classList.toggle("marked", style !== STYLES.plain);
    text.classList.toggle("faint", isFaint(word));
    texts.push(text);
    if (isAway) leaders.push(segment(dot, [clamp(dot[0], left, right), y]));
  }
  element("labels").replaceChildren(...texts);
  element("leaders").setAttribute("d", leaders.join(""));
}

let isDrawDue = false;
function drawSoon() {
  if (isDrawDue) return;
  isDrawDue = true;
  requestAnimationFrame(() => {
    isDrawDue = false;
    draw();
  });
}

const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
const distanceToBox = ([x, y], { left, right, top, bottom }) => distance([x, y], [clamp(x, left, right), clamp(y, top, bottom)]);

// The word with the least gap, if that gap is no more than `most`. Of equals, the first wins.
function nearestOf(some, gapOf, most) {
  let best = null, least = Infinity;
  for (const word of some) {
    const gap = gapOf(word);
    if (gap < least && gap <= most) [best, least] = [word, gap];
  }
  return best;
}

// The word that is drawn on top at this place, or else the word whose dot or label is nearest, within `radius` pixels.
function wordAt(place, radius) {
  const { labels, places, visible } = drawn;
  const toDot = (word) => distance(place, places[word]);
  const toLabel = (word) => (labels.has(word) ? distanceToBox(place, labels.get(word)) : Infinity);
  const toEither = (word) => Math.min(toDot(word), toLabel(word));
  const isPinned = [state.pin?.click, state.pin?.label].some((box) => box && distanceToBox(place, box) === 0);
  if (isPinned) return state.chosen;
  const rings = ringedWords().filter((word) => toDot(word) <= styleOf(word).radius);
  return (
    nearestOf(labels.keys(), toLabel, 0) ??
    (rings.includes(state.chosen) ? state.chosen : nearestOf(rings, toDot, Infinity)) ??
    nearestOf([...labels.keys(), ...visible.filter((word) => !isDimmed(word))], toEither, radius) ??
    nearestOf(visible, toDot, radius)
  );
}

// The pin for a click at this place on this word.
function pinAt(place, word) {
  const label = drawn.labels.get(word);
  const isOnLabel = label && distanceToBox(place, label) < distance(place, drawn.places[word]);
  return { click: boxAround(...place, 6, 6), label: isOnLabel ? label : null };
}
