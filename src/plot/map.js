"use strict";
// Words reach the page only through textContent, so none is ever parsed as markup.
const element = (id) => document.getElementById(id);
const { words, points, neighbours } = JSON.parse(element("data").textContent);
const map = element("map");
const numbers = points.map((_, word) => word);
const fold = (text) => text.normalize("NFC").toLowerCase();
const folded = numbers.map((word) => fold(words[word]));
const ruler = document.createElement("canvas").getContext("2d");
ruler.font = "12px system-ui, sans-serif";
const widths = numbers.map((word) => ruler.measureText(words[word]).width);
const extent = [0, 1].map((axis) => 2 * points.reduce((most, point) => Math.max(most, point[axis]), 0.05));

let view = { x: 0, y: 0, zoom: 1 };
let size = { width: 0, height: 0 };
// `chosen` is the word that was clicked. Unlike `hovered`, it stays when the pointer leaves.
let hovered = null, chosen = null, matches = [];

const scale = () => view.zoom * Math.max(50, Math.min((size.width - 160) / extent[0], (size.height - 60) / extent[1]));
const onMap = (word) => word < points.length;

function place(word) {
  const [x, y] = points[word], factor = scale();
  return [size.width / 2 + (x - view.x) * factor, size.height / 2 - (y - view.y) * factor];
}

function isVisible(word) {
  const [x, y] = place(word);
  return x > -50 && y > -10 && x < size.width + 10 && y < size.height + 10;
}

function draw() {
  const focus = hovered ?? chosen;
  const near = focus === null ? [] : neighbours[focus].map(([word]) => word).filter(onMap);
  const marked = new Set(focus === null ? matches : [focus, ...near]);
  const visible = numbers.filter(isVisible);
  const dots = (some) => some.map((word) => `M${place(word)}h0`).join("");
  element("dots").setAttribute("d", dots(visible));
  element("marks").setAttribute("d", dots([...marked]));
  element("links").setAttribute("d", near.map((word) => `M${place(focus)}L${place(word)}`).join(""));

  // Marked words choose their places first, then the others in their order. Labels take cells of a grid.
  const taken = new Set(), labels = [];
  for (const word of new Set([...[...marked].filter(isVisible), ...visible])) {
    const [x, y] = place(word), width = widths[word] * (marked.has(word) ? 1.15 : 1);
    for (const [left, middle] of [[x + 6, y], [x - 6 - width, y], [x - width / 2, y - 11], [x - width / 2, y + 12]]) {
      const cells = [];
      for (let column = (left - 2) >> 2; column <= (left + Math.min(width, size.width) + 2) >> 2; column++) {
        for (let row = (middle - 5) >> 2; row <= (middle + 5) >> 2; row++) cells.push(column * 8192 + row);
      }
      if (cells.some((cell) => taken.has(cell))) continue;
      cells.forEach((cell) => taken.add(cell));
      const label = document.createElementNS(map.namespaceURI, "text");
      label.setAttribute("x", left);
      label.setAttribute("y", middle + 4);
      label.classList.toggle("marked", marked.has(word));
      label.textContent = words[word];
      labels.push(label);
      break;
    }
  }
  element("labels").replaceChildren(...labels.reverse());
}

let waiting = false;
function drawSoon() {
  if (waiting) return;
  waiting = true;
  requestAnimationFrame(() => { waiting = false; draw(); });
}

function describe() {
  const focus = hovered ?? chosen, searching = element("search").value.trim() !== "";
  const found = matches.length === 1 ? "1 word" : `${matches.length || "No"} words`;
  element("heading").textContent = focus !== null ? words[focus] : searching ? `${found} on this map` : "";
  const rows = focus !== null ? neighbours[focus] : matches.slice(0, 20).map((word) => [word]);
  element("list").replaceChildren(...rows.map(([word, score]) => {
    const [item, name, figure] = ["li", "button", "span"].map((tag) => document.createElement(tag));
    name.textContent = words[word];
    name.disabled = !onMap(word);
    name.title = onMap(word) ? "" : "Not on this map";
    name.onclick = () => goTo(word);
    figure.textContent = score?.toFixed(2) ?? "";
    item.append(name, figure);
    return item;
  }));
  draw();
}

function goTo(word) {
  view = { x: points[word][0], y: points[word][1], zoom: Math.max(view.zoom, Math.sqrt(points.length / 200)) };
  [hovered, chosen] = [null, word];
  describe();
}

function pan(dx, dy) {
  view.x -= dx / scale();
  view.y += dy / scale();
  drawSoon();
}

// Zooms around the point (x, y) of the screen.
function zoom(factor, x = size.width / 2, y = size.height / 2) {
  pan(size.width / 2 - x, size.height / 2 - y);
  view.zoom = Math.min(1000, Math.max(0.5, view.zoom * factor));
  pan(x - size.width / 2, y - size.height / 2);
}

function wordAt({ clientX, clientY }) {
  let best = null, least = 18;
  for (const word of numbers) {
    const [x, y] = place(word), distance = Math.hypot(x - clientX, y - clientY);
    if (distance < least) [best, least] = [word, distance];
  }
  return best;
}

function hover(word) {
  if (word === hovered) return;
  hovered = word;
  describe();
}

const pressed = new Map();
let travelled = 0;
map.onpointerdown = (event) => { pressed.set(event.pointerId, event); travelled = 0; };
map.onpointermove = (event) => {
  const last = pressed.get(event.pointerId);
  if (!last) return hover(wordAt(event));
  pressed.set(event.pointerId, event);
  const gap = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
  const other = [...pressed.values()].find((finger) => finger !== event);
  travelled += gap(event, last);
  if (other) zoom((gap(event, other) + 1) / (gap(last, other) + 1), other.clientX, other.clientY);
  else pan(event.clientX - last.clientX, event.clientY - last.clientY);
};
map.onpointerup = (event) => {
  if (pressed.delete(event.pointerId) && travelled < 4) { chosen = wordAt(event); describe(); }
};
map.onpointerleave = (event) => { pressed.delete(event.pointerId); hover(null); };
map.addEventListener("wheel", (event) => {
  event.preventDefault();
  zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), event.clientX, event.clientY);
}, { passive: false });

element("search").oninput = ({ target }) => {
  const wanted = fold(target.value.trim());
  const rank = (word) => (folded[word] === wanted ? 0 : folded[word].startsWith(wanted) ? 1 : 2);
  matches = numbers.filter((word) => wanted && folded[word].includes(wanted)).sort((a, b) => rank(a) - rank(b));
  hovered = chosen = null;
  describe();
};
element("search").form.onsubmit = (event) => { event.preventDefault(); if (matches.length) goTo(matches[0]); };
element("in").onclick = () => zoom(1.5);
element("out").onclick = () => zoom(1 / 1.5);
element("reset").onclick = () => { view = { x: 0, y: 0, zoom: 1 }; chosen = null; describe(); };

window.onresize = () => { size = map.getBoundingClientRect(); draw(); };
window.onresize();
