// The page's data, and what the user has picked. A word is its number in `words`.

const element = (id) => document.getElementById(id);
const { noun, words, points, neighbours, heads, categories, categoriesOf, grey } = JSON.parse(element("data").textContent);

// The words that have a dot. The rest of `words` are the drawn words' neighbours and other spellings.
const mapWords = points.map((_, word) => word);
const isOnMap = (word) => word < points.length;
const isHead = (word) => heads[word] === word;
const colourOf = (word) => categories[categoriesOf[word][0]]?.colour ?? grey;

const state = {
  // The word that was clicked. Unlike `hovered`, it stays when the pointer leaves.
  chosen: null,
  hovered: null,
  // If the chosen word was clicked on the map: the box around the click, and the clicked label's box or null. Both
  // boxes stay that word's until the next change, so that no other word slides under the pointer.
  pin: null,
  // The category that was picked in the legend.
  category: null,
  // The text that is searched for, and the words that contain it, best first.
  query: "",
  matches: [],
};

const neighboursOnMap = (word) => neighbours[word].map(([other]) => other).filter(isOnMap);
const isDimmed = (word) => state.category !== null && !categoriesOf[word].includes(state.category);

const fold = (text) => text.normalize("NFC").toLowerCase().replaceAll("_", " ");
const foldedWords = words.map(fold);

// The drawn word that a text names, or null. Case and underscores count only where they tell two words apart.
function wordNamed(text) {
  const wanted = fold(text);
  const alike = [...words.keys()].filter((word) => foldedWords[word] === wanted);
  const word = alike.length === 1 ? alike[0] : alike.find((word) => words[word] === text);
  return word !== undefined && isOnMap(word) ? word : null;
}

function search(query) {
  const wanted = fold(query);
  const rank = (word) => {
    const tests = [words[word] === query, foldedWords[word] === wanted, foldedWords[word].startsWith(wanted), true];
    return tests.indexOf(true);
  };
  state.query = query;
  state.matches = mapWords.filter((word) => wanted && foldedWords[word].includes(wanted));
  state.matches.sort((a, b) => rank(a) - rank(b));
}

