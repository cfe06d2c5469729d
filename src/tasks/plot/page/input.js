// What the pointer and the keyboard do.

// In pixels: how far from a word a mouse or a finger may be, and how far it may slip in a click.
const REACH = { mouse: 12, finger: 22 };
const SLIP = { mouse: 4, finger: 10 };
const ZOOM_STEP = 1.5;
const PAN_STEP = 60;
const DOUBLE_CLICK_MS = 500;

// Whether the history's current entry is a search that is still being typed.
let isTyping = false;
// The mouse's last place on the map, and its place at the last step. A mouse that rests there points at nothing.
let mouseAt = null;
let restingAt = null;
// The place and time of the click or tap that made the last step, if it chose a word.
let lastChoice = null;

function refresh() {
  fillPanel();
  draw();
}

function forgetPointing() {
  Object.assign(state, { hovered: null, pin: null });
  map.classList.remove("pointing");
  restingAt = mouseAt;
  lastChoice = null;
}

// Makes a change that Back undoes. The end of a search takes the place of its typing, so that a search is one step.
function step(change) {
  save();
  forgetPointing();
  change();
  save(isTyping ? "replaceState" : "pushState");
  isTyping = state.query !== "";
  refresh();
}

function move(change) {
  hover(null);
  state.pin = null;
  change();
  saveSoon();
  drawSoon();
}

function clearSearch() {
  element("search").value = "";
  search("");
}

// `place` is where the word was clicked on the map. A word that was chosen elsewhere, or by a signpost, is centred.
function choose(word, place = null) {
  if (word === null && state.chosen === null) return;
  step(() => {
    state.chosen = word;
    clearSearch();
    if (word === null) return;
    if (place && !drawn.labels.get(word)?.arrow) {
      state.pin = pinAt(place, word);
    } else {
      if (isDimmed(word)) state.category = null;
      centreOn(word);
    }
  });
  document.querySelector("aside").scrollTop = 0;
}

function pickCategory(category) {
  step(() => {
    state.category = category;
    if (category !== null) bringIntoView(mapWords.filter((word) => !isDimmed(word)));
  });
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
const kindOf = (event) => (event.pointerType === "touch" ? "finger" : "mouse");

// The last place of each pointer that is down, and whether they are doing more than a single click.
const pressed = new Map();
let isGesture = false;

// Whether this press is the second half of a double click or tap. The first half has changed what is under the pointer,
// so the second would choose something that the user never saw.
let isRepeat = false;
const noteChoice = (event) => (lastChoice = { place: placeOf(event), time: event.timeStamp });

document.addEventListener("pointerdown", (event) => {
  const isSoon = lastChoice !== null && event.timeStamp - lastChoice.time < DOUBLE_CLICK_MS;
  isRepeat = isSoon && distance(placeOf(event), lastChoice.place) <= 2 * SLIP[kindOf(event)];
}, { capture: true });

// A mouse counts its clicks by the user's own setting, which may be slower.
document.addEventListener("mousedown", (event) => (isRepeat ||= event.detail > 1), { capture: true });

// A click that comes from the keyboard has no count.
const isRepeatedClick = (event) => event.detail > 0 && isRepeat;

map.onpointerdown = (event) => {
  if (event.button !== 0) return;
  map.setPointerCapture(event.pointerId);
  pressed.set(event.pointerId, placeOf(event));
  isGesture = pressed.size > 1;
};

map.onpointermove = (event) => {
  const now = placeOf(event);
  const last = pressed.get(event.pointerId);
  mouseAt = now;
  if (restingAt && distance(now, restingAt) > SLIP.mouse) restingAt = null;
  if (!last) return hover(restingAt ? null : wordAt(now, REACH.mouse));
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
  if (isGesture) return save();
  mouseAt = place;
  if (!isRepeat) choose(wordAt(place, REACH[kindOf(event)]), place);
  noteChoice(event);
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
    const middle = [size.width / 2, size.height / 2];
    choose(wordAt(middle, Infinity), middle);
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
  const query = target.value.trim();
  if (query === state.query) return;
  const type = () => {
    state.chosen = null;
    search(query);
  };
  if (!isTyping) return step(type);
  forgetPointing();
  type();
  saveSoon();
  refresh();
};

element("search").form.onsubmit = (event) => {
  event.preventDefault();
  if (state.query === "") return;
  const word = wordNamed(state.query);
  if (word === null) save();
  else choose(word);
  // A phone's keyboard would hide the list.
  if (matchMedia("(pointer: coarse)").matches) element("search").blur();
};

element("list").onclick = (event) => {
  if (!event.target.matches("button")) return;
  if (!isRepeatedClick(event)) choose(Number(event.target.value));
  if (event.detail > 0) noteChoice(event);
  // The clicked button is gone. From the heading, Tab leads into the new list.
  element("heading").focus();
};

element("legend").onclick = (event) => {
  const button = event.target.closest("button:enabled");
  if (button && !isRepeatedClick(event)) pickCategory(state.category === Number(button.value) ? null : Number(button.value));
};

element("in").onclick = MAP_KEYS["+"];
element("out").onclick = MAP_KEYS["-"];
element("reset").onclick = showAll;

// The window

new ResizeObserver(() => {
  size = map.getBoundingClientRect();
  state.pin = null;
  setView(view);
  draw();
}).observe(map);

function showAddress() {
  forgetPointing();
  restore();
  isTyping = state.query !== "";
  refresh();
}

window.onpopstate = showAddress;
fillLegend();
showAddress();
