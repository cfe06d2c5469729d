// Keeps the chosen word, the search, the picked category and the view in the address, for Back, reloading and links.

// Browsers limit how often a page may change its address, so a run of moves is saved at its start and after this pause.
const PAUSE_MS = 150;
let pendingSave = null;

function address() {
  const fields = new URLSearchParams();
  if (state.chosen !== null) fields.set("word", words[state.chosen]);
  if (state.query !== "") fields.set("search", state.query);
  if (state.category !== null) fields.set("colour", categories[state.category].name);
  for (const [name, value] of Object.entries(view)) fields.set(name, Number(value.toFixed(6)));
  return `#${fields}`;
}

function cancelSave() {
  clearTimeout(pendingSave);
  pendingSave = null;
}

// `method` is "pushState" for a step that Back undoes.
function save(method = "replaceState") {
  cancelSave();
  try {
    if (address() !== location.hash) history[method](null, "", address());
  } catch {
    // In a sandboxed frame, such as a notebook's, the address cannot change. The map works without an address.
  }
}

function saveSoon() {
  if (pendingSave === null) save();
  cancelSave();
  pendingSave = setTimeout(save, PAUSE_MS);
}

// An address may be typed, or come from another map, so any field may be missing or wrong.
function restore() {
  cancelSave();
  const fields = new URLSearchParams(location.hash.slice(1));
  const name = fields.get("word");
  const word = name === null ? null : wordNamed(name);
  const category = categories.findIndex(({ name }) => name === fields.get("colour"));
  Object.assign(state, { chosen: word, category: category < 0 ? null : category });
  search(word === null ? (name ?? fields.get("search") ?? "") : "");
  element("search").value = state.query;

  const [x, y, zoom] = ["x", "y", "zoom"].map((field) => parseFloat(fields.get(field)));
  const hasView = [x, y, zoom].every(Number.isFinite);
  setView(hasView ? { x, y, zoom } : WHOLE_MAP);
  if (!hasView && word !== null) centreOn(word);
}

