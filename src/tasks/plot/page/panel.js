// The panel beside the map: a word's neighbours or a search's matches, and the legend.

const MAX_LISTED_MATCHES = 20;
// Categories come largest first.
const MAX_LISTED_CATEGORIES = 200;

function html(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const counted = (count) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function searchMessage() {
  const { query, matches } = state;
  if (query === "") return "";
  if (wordNamed(query) !== null) return `${counted(matches.length)} found`;
  const absent = `“${query}” is not on this map of ${counted(points.length)}. To draw it, give it to w2v plot after the model.`;
  return matches.length === 0 ? absent : `${absent} Near matches:`;
}

// A button's value is the number of its word.
function listItem([word, score]) {
  const title = isOnMap(word) ? words[word] : `${words[word]} is not on this map`;
  const button = html("button", { value: word, disabled: !isOnMap(word), title }, words[word]);
  return html("li", {}, button, html("span", {}, score?.toFixed(2) ?? ""));
}

function fillPanel() {
  const focus = state.hovered ?? state.chosen;
  const rows = focus === null ? state.matches.slice(0, MAX_LISTED_MATCHES).map((word) => [word]) : neighbours[focus];
  element("message").textContent = focus === null ? searchMessage() : "";
  element("caption").hidden = focus === null;
  element("heading").textContent = element("heading").title = words[focus] ?? "";
  element("category").textContent = (categoriesOf[focus] ?? []).map((category) => categories[category].name).join("; ");
  element("list").replaceChildren(...rows.map(listItem));
  for (const button of element("legend").querySelectorAll("button:enabled")) {
    button.setAttribute("aria-pressed", Number(button.value) === state.category);
  }
}

// A button's value is the number of its category.
function fillLegend() {
  const sizes = categories.map(() => 0);
  categoriesOf.flat().forEach((category) => sizes[category]++);
  const entry = (properties, { name, colour }, count) => {
    const swatch = html("i", {});
    swatch.style.background = colour;
    return html("button", properties, swatch, html("span", {}, name), html("small", {}, count));
  };
  const entries = categories.slice(0, MAX_LISTED_CATEGORIES).map((category, value) => entry({ value }, category, sizes[value]));
  const unlisted = categories.length - entries.length;
  const unlabelled = categoriesOf.filter((own) => own.length === 0).length;
  if (unlisted > 0) entries.push(entry({ disabled: true }, { name: `and ${unlisted} more`, colour: "none" }, ""));
  if (unlabelled > 0) entries.push(entry({ disabled: true }, { name: "no label", colour: grey }, unlabelled));
  element("legend").replaceChildren(...entries);
}

