// What the pointer and the keyboard do.

// In pixels: how far from a word a mouse or a finger may be, and how far it may slip in a click.
const REACH = { mouse: 12, finger: 22 };
const SLIP = { mouse: 4, finger: 10 };
const ZOOM_STEP = 1.5;
const PAN_STEP = 60;

function refresh() {
  fillPanel();
  draw();
}

// Makes a change that Back undoes.
function step(change) {
  save();
  state.hovered = null;
  change();
  save("pushState");
  refresh();
}

function move(change) {
  change();
  saveSoon();
  drawSoon();
}

function clearSearch() {
  element("search").value = "";
  search("");
}

function choose(word, { centre = false } = {}) {
  if (word === null && state.chosen === null) return;
  step(() => {
    state.chosen = word;
    clearSearch();
    if (centre) centreOn(word);
  });
  document.querySelector("aside").scrollTop = 0;
}

function hover(word) {
  if (word === state.hovered) return;
  state.hovered = word;
  map.classList.toggle("pointing", word !== null);
  fillPanel();
  drawFocus();
}

function clear() {
  Object.assign(state, { chosen: null, category: null });
  clearSearch();
}

function showAll() {
  step(() => {
    clear();
    setView(WHOLE_MAP);
  });
}

// The pointer

const placeOf = (event) => [event.clientX - size.left, event.clientY - size.top];
const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
const kindOf = (event) => (event.pointerType === "touch" ? "finger" : "mouse");

// The last place of each pointer that is down, and whether they are doing more than a single click.
const pressed = new Map();
let isGesture = false;

map.onpointerdown = (event) => {
  if (event.button !== 0) return;
  map.setPointerCapture(event.pointerId);
  pressed.set(event.pointerId, placeOf(event));
  isGesture = pressed.size > 1;
};

// A click rearranges the labels, so the second half of a double click would choose another word.
map.onmousedown = (event) => {
  isGesture ||= event.detail > 1;
};

map.onpointermove = (event) => {
  const now = placeOf(event);
  const last = pressed.get(event.pointerId);
  if (!last) return hover(wordAt(now, REACH.mouse));
  isGesture ||= distance(now, last) > SLIP[kindOf(event)];
  if (!isGesture) return;
  pressed.set(event.pointerId, now);
  const other = [...pressed.values()].find((place) => place !== now);
  if (other) move(() => zoomBy((distance(now, other) + 1) / (distance(last, other) + 1), other));
  else move(() => panBy(now[0] - last[0], now[1] - last[1]));
};

map.onpointerup = (event) => {
  const place = pressed.get(event.pointerId);
  if (!pressed.delete(event.pointerId)) return;
  if (isGesture) save();
  else choose(wordAt(place, REACH[kindOf(event)]));
};

map.onpointercancel = (event) => pressed.delete(event.pointerId);
map.onpointerleave = () => hover(null);

map.addEventListener("wheel", (event) => {
  event.preventDefault();
  // A wheel counts in lines or in pixels, and a trackpad's pinch is a slow wheel with Ctrl.
  const speed = event.deltaMode ? 0.05 : event.ctrlKey ? 0.01 : 0.002;
  move(() => zoomBy(Math.exp(-event.deltaY * speed), placeOf(event)));
}, { passive: false });

// The keyboard

const MAP_KEYS = {
  ArrowLeft: () => move(() => panBy(PAN_STEP, 0)),
  ArrowRight: () => move(() => panBy(-PAN_STEP, 0)),
  ArrowUp: () => move(() => panBy(0, PAN_STEP)),
  ArrowDown: () => move(() => panBy(0, -PAN_STEP)),
  "+": () => move(() => zoomBy(ZOOM_STEP)),
  "=": () => move(() => zoomBy(ZOOM_STEP)),
  "-": () => move(() => zoomBy(1 / ZOOM_STEP)),
  Home: showAll,
  Enter: () => {
    draw();
    choose(wordAt([size.width / 2, size.height / 2], Infinity));
  },
};
const PAGE_KEYS = { "/": () => element("search").select(), Escape: () => step(clear) };

document.onkeydown = (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.target === element("search") && event.key !== "Escape") return;
  const isForMap = event.target === map || event.target === document.body;
  const action = PAGE_KEYS[event.key] ?? (isForMap ? MAP_KEYS[event.key] : undefined);
  if (!action) return;
  event.preventDefault();
  action();
};

// The panel

element("search").oninput = ({ target }) => {
  if (state.chosen !== null) step(() => (state.chosen = null));
  state.hovered = null;
  search(target.value.trim());
  refresh();
};

element("search").form.onsubmit = (event) => {
  event.preventDefault();
  if (state.matches.length === 0) return;
  choose(state.matches[0], { centre: true });
  // A phone's keyboard would hide the neighbours.
  if (matchMedia("(pointer: coarse)").matches) element("search").blur();
};

element("list").onclick = ({ target }) => {
  if (!target.matches("button")) return;
  choose(Number(target.value), { centre: true });
  // The button is gone. From the heading, Tab leads into the new list.
  element("heading").focus();
};

element("legend").onclick = ({ target }) => {
  const button = target.closest("button:enabled");
  if (button) step(() => (state.category = state.category === Number(button.value) ? null : Number(button.value)));
};

element("in").onclick = MAP_KEYS["+"];
element("out").onclick = MAP_KEYS["-"];
element("reset").onclick = showAll;

// The window

new ResizeObserver(() => {
  size = map.getBoundingClientRect();
  setView(view);
  draw();
}).observe(map);

window.onpopstate = () => {
  restore();
  refresh();
};

fillLegend();
restore();
refresh();
