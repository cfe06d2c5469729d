// Where the words' labels stand. No label covers another label, or the dot of a word that has one.

const STYLES = {
  plain: { font: "12px system-ui, sans-serif", height: 16, radius: 3 },
  marked: { font: "bold 12px system-ui, sans-serif", height: 16, radius: 4 },
  leading: { font: "bold 17px system-ui, sans-serif", height: 22, radius: 7 },
};
const MAX_CHARACTERS = 32;
const MAX_LINES_AWAY = 5;
// Clockwise from the right, as angles run on a screen.
const ARROWS = ["→", "↘", "↓", "↙", "←", "↖", "↑", "↗"];
// In pixels: the room for a signpost's arrow, and the gap between a signpost and the edge of the screen.
const SIGNPOST_ROOM = 18;
const ARE_IDS = mapWords.every((word) => /\d/.test(words[word]));

// Whether the words are few enough for each to get a label, which may stand some lines away from its dot, with a leader line.
const areFew = (some) => some.length <= Math.max(50, (size.width * size.height) / 4000);

// The space around a label in a crowd. From afar, the dots must show between labels, and dots say more than ids do.
const crowdMargin = () => (view.zoom >= zoomFor(0.9 * READABLE_SPACING) ? 2 : ARE_IDS ? 30 : 7);

function shortName(word) {
  const characters = [...words[word]];
  return characters.length > MAX_CHARACTERS ? characters.slice(0, MAX_CHARACTERS - 1).join("") + "…" : words[word];
}

const ruler = document.createElement("canvas").getContext("2d");
const knownWidths = new Map(Object.values(STYLES).map((style) => [style, []]));

function widthOf(word, style) {
  const widths = knownWidths.get(style);
  if (widths[word] === undefined) {
    ruler.font = style.font;
    widths[word] = ruler.measureText(shortName(word)).width;
  }
  return widths[word];
}

const boxAround = (x, y, width, height) => ({ left: x - width / 2, right: x + width / 2, top: y - height / 2, bottom: y + height / 2 });
const isOnScreen = (box) => box.left >= 0 && box.top >= 0 && box.right <= size.width && box.bottom <= size.height;

// The boxes that are taken, filed by bands of the screen so that a test looks at few of them.
class Occupancy {
  static BAND = 16;
  bands = [];

  add(box) {
    for (let band = Math.floor(box.top / Occupancy.BAND); band <= box.bottom / Occupancy.BAND; band++) {
      (this.bands[band] ??= []).push(box);
    }
  }

  isFree(box, margin) {
    const left = box.left - margin, right = box.right + margin, top = box.top - margin, bottom = box.bottom + margin;
    const overlaps = (other) => left < other.right && other.left < right && top < other.bottom && other.top < bottom;
    for (let band = Math.floor(top / Occupancy.BAND); band <= bottom / Occupancy.BAND; band++) {
      if (this.bands[band]?.some(overlaps)) return false;
    }
    return true;
  }
}

// The boxes to try for a label: right of its dot, left, above, below, and then further and further away.
function* boxesFor(word, [x, y], style, linesAway) {
  const width = widthOf(word, style);
  const { height, radius } = style;
  const beside = width / 2 + radius + 3, above = height / 2 + radius + 1;
  for (const [dx, dy] of [[beside, 0], [-beside, 0], [0, -above], [0, above]]) {
    yield boxAround(x + dx, y + dy, width, height);
  }
  for (let lines = 1; lines <= linesAway; lines++) {
    for (const [side, way] of [[1, -1], [1, 1], [-1, -1], [-1, 1]]) {
      yield { ...boxAround(x + side * (beside + 6), y + way * lines * height, width, height), isAway: true };
    }
  }
}

// A box of this size on the screen, as near to (x, y) as leaves a margin.
function boxInside(x, y, width, height, margin) {
  const inside = (middle, length, most) => clamp(middle, length / 2 + margin, most - length / 2 - margin);
  return boxAround(inside(x, width, size.width), inside(y, height, size.height), width, height);
}

// The box of a label that takes a larger style where it stands. The label grows away from its dot.
function grownBox(word, old, [x, y], style) {
  const middle = (low, high, dot, length) => {
    if (low > dot) return Math.max(low, dot + style.radius + 3) + length / 2;
    if (high < dot) return Math.min(high, dot - style.radius - 3) - length / 2;
    return (low + high) / 2;
  };
  const width = widthOf(word, style);
  return boxInside(middle(old.left, old.right, x, width), middle(old.top, old.bottom, y, style.height), width, style.height, 0);
}

// Labels at the edges of the screen that point to the nearest of these words in each of eight directions.
function signposts(some, places) {
  const offset = (word) => [places[word][0] - size.width / 2, places[word][1] - size.height / 2];
  const nearest = new Map();
  for (const word of some) {
    const [x, y] = offset(word);
    const direction = (Math.round(Math.atan2(y, x) / (Math.PI / 4)) + 8) % 8;
    if (!nearest.has(direction) || Math.hypot(x, y) < Math.hypot(...offset(nearest.get(direction)))) nearest.set(direction, word);
  }
  return [...nearest].map(([direction, word]) => {
    const [across, down] = [Math.cos, Math.sin].map((part) => (1 + Math.round(part((direction * Math.PI) / 4))) / 2);
    const style = STYLES.plain;
    const box = boxInside(across * size.width, down * size.height, widthOf(word, style) + SIGNPOST_ROOM, style.height, SIGNPOST_ROOM);
    return [word, { ...box, style, arrow: ARROWS[direction] }];
  });
}

// Labels the pinned word, then the `marked` words, and then the `others` in their order. The `distant` words are off
// the screen, and get signposts. Returns a map from words to their labels.
function placeLabels(marked, others, distant, places, styleOf) {
  const labels = new Map();
  const texts = new Occupancy();
  const dots = new Occupancy();
  const dotOf = (word) => boxAround(...places[word], 2 * styleOf(word).radius, 2 * styleOf(word).radius);
  const put = (word, label) => {
    labels.set(word, label);
    texts.add(label);
  };
  const tryToPlace = (word, linesAway, margin) => {
    if (labels.has(word)) return true;
    for (const box of boxesFor(word, places[word], styleOf(word), linesAway)) {
      if (!isOnScreen(box) || !texts.isFree(box, margin) || !dots.isFree(box, 0)) continue;
      put(word, { ...box, style: styleOf(word) });
      return true;
    }
    return false;
  };

  const { chosen, pin } = state;
  if (pin) texts.add(pin.click);
  if (pin?.label) {
    const style = styleOf(chosen);
    texts.add(pin.label);
    put(chosen, { ...grownBox(chosen, pin.label, places[chosen], style), style, isAway: pin.label.isAway });
  }
  for (const [word, label] of signposts(distant, places)) {
    if (texts.isFree(label, 0)) put(word, label);
  }

  const all = [...marked, ...others];
  const margin = crowdMargin();
  const few = areFew(all) ? all : areFew(marked) ? marked : [];
  few.forEach((word) => dots.add(dotOf(word)));
  few.forEach((word) => tryToPlace(word, MAX_LINES_AWAY, 0.5));
  for (const word of all.slice(few.length)) {
    if (texts.isFree(dotOf(word), 0) && tryToPlace(word, 0, margin)) dots.add(dotOf(word));
  }
  return labels;
}

