"""The plots in a browser. The tests see only what a user would: texts, and their places on the screen."""

import json
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from chromium import Browser, Point

Run = Callable[..., Any]
ODD = ["</script><script>window.ran=1</script>", "<img/src=x/onerror=window.ran=1>", "<!--", "&amp;", "#a=1%"]
# Word n is in group n % 12. There are too many for all to have a label.
WORDS = [*ODD, "king", "kingdom", *(f"w{number}" for number in range(593))]


def write_model(path: Path, words: list[str], rows: Any) -> None:
    lines = (" ".join([word, *map(str, row)]) + "\n" for word, row in zip(words, rows, strict=True))
    path.write_text("".join(lines))


@pytest.fixture(scope="module")
def model(tmp_path_factory: pytest.TempPathFactory) -> Path:
    path, random = tmp_path_factory.mktemp("plot") / "model", np.random.default_rng(1)
    rows = np.tile(random.normal(size=(12, 16)), (50, 1)) + 0.8 * random.normal(size=(len(WORDS), 16))
    write_model(path, WORDS, rows)
    return path


@pytest.fixture(scope="module")
def address(w2v: Run, model: Path) -> str:
    labels, page = model.with_name("labels"), model.with_name("map.html")
    labels.write_text(f"king royal {ODD[1]}\nkingdom royal\nw0 {ODD[1]}\nw1 royal\n")
    w2v("plot", model, "-o", page, "--title", ODD[0], "--labels", labels)
    return page.as_uri()


@pytest.fixture(scope="module")
def groups(w2v: Run, tmp_path_factory: pytest.TempPathFactory) -> str:
    """The address of a map of three tight groups, far apart. A word's first letter is its group's label."""
    folder = tmp_path_factory.mktemp("groups")
    words = [f"{group}{number}" for group in "abc" for number in range(40)]
    rows = np.eye(3, 8).repeat(40, axis=0) + 0.02 * np.random.default_rng(1).normal(size=(120, 8))
    write_model(folder / "model", words, rows)
    (folder / "labels").write_text("".join(f"{word} {word[0]}\n" for word in words))
    w2v("plot", folder / "model", "-o", folder / "map.html", "--layout", "pca", "--labels", folder / "labels")
    return (folder / "map.html").as_uri()


@pytest.fixture(scope="module")
def browser(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Browser]:
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture
def page(browser: Browser, address: str) -> Browser:
    browser.open(address)
    return browser


def nearest(w2v: Run, model: Path, word: str, count: int = 8) -> list[str]:
    return [hit["word"] for hit in w2v("similar", model, word, "-k", count)]


def shown_word(page: Browser) -> str:
    return str(page.texts("h2")[0])


def find(page: Browser, text: str) -> None:
    page.click(page.middles("input")[""])
    page.press(*text)


def named_groups(page: Browser) -> set[str]:
    """The groups whose words are named on the screen, apart from signposts."""
    return {text[0] for text in page.texts("text") if " " not in text}


def shifts(before: dict[str, Point], after: dict[str, Point]) -> Any:
    """How far the labels that are in both have moved."""
    return np.array([np.subtract(after[word], before[word]) for word in before if word in after])


def spread(labels: dict[str, Point], others: dict[str, Point]) -> float:
    """How far apart those labels are that the `others` have too."""
    return float(np.std([labels[word] for word in labels if word in others], axis=0).sum())


def test_words_stay_text_and_nothing_is_fetched(page: Browser) -> None:
    assert page.texts("h1") == [ODD[0]]
    assert ODD[1] in page.texts("#legend span")
    for word in ODD:
        page.press("/")
        page.call("Input.insertText", text=word)
        page.press("Enter", "Tab")
        assert shown_word(page) == word
        assert any(text.startswith(word[:30]) for text in page.texts("text"))
    assert page.value("[window.ran, document.images.length]") == [None, 0]
    assert page.events.count("Network.requestWillBeSent") == 1
    page.reload()
    assert shown_word(page) == ODD[-1]


def test_pointing_at_a_word_lists_its_neighbours_and_moves_no_label(
    w2v: Run, model: Path, page: Browser
) -> None:
    labels = page.middles("text")
    word = list(labels)[-1]
    page.mouse("Moved", labels[word])
    assert shown_word(page) == word
    assert page.texts("li button") == nearest(w2v, model, word)
    assert page.middles("text") == labels


def test_a_click_on_any_part_of_a_label_chooses_its_word(page: Browser) -> None:
    # Each click changes the labels, so later ones are made beside a chosen word and its neighbours.
    for click, share in enumerate([0.05, 0.5, 0.95] * 4):
        boxes = [(word, box) for word, box in page.boxes("text").items() if word in WORDS]
        word, box = boxes[click * 5 % len(boxes)]
        page.click((box["x"] + share * box["width"], box["y"] + box["height"] / 2))
        page.mouse("Moved", (1090, 690))
        assert shown_word(page) == word


def test_a_clicked_name_stays_under_the_pointer(w2v: Run, model: Path, page: Browser) -> None:
    for word, (x, y) in list(page.middles("text").items())[5::6]:
        page.click((x, y))
        for slip in (1, -5):
            page.mouse("Moved", (x + slip, y))
            assert shown_word(page) == word
        assert page.texts("li button") == nearest(w2v, model, word)
        assert page.value(f"document.elementFromPoint({x}, {y}).textContent") == word
        page.press("Escape")


def test_a_resting_mouse_does_not_replace_a_search_s_word(page: Browser) -> None:
    ((x, y),) = page.middles("#map").values()
    for word in WORDS[5:11]:
        find(page, word)
        page.mouse("Moved", (x + 60, y + 60))
        page.press("Enter")
        page.mouse("Moved", (x + 61, y + 60))
        assert shown_word(page) == word


@pytest.mark.parametrize("touch", [False, True])
def test_a_double_click_or_tap_chooses_the_word_that_was_there(
    browser: Browser, address: str, touch: bool
) -> None:
    for turn in range(4):
        browser.open(address, touch=touch)
        word, at = list(browser.middles("text").items())[5 + 9 * turn]
        browser.click_twice(at, touch=touch)
        assert shown_word(browser) == word
        neighbour, at = list(browser.middles("li button").items())[turn]
        browser.click_twice(at, touch=touch)
        assert shown_word(browser) == neighbour


def test_two_slow_taps_on_a_name_choose_its_word(browser: Browser, address: str) -> None:
    for turn in range(4):
        browser.open(address, touch=True)
        word, at = list(browser.middles("text").items())[5 + 9 * turn]
        browser.touch([at])
        time.sleep(0.6)
        browser.touch([at])
        assert shown_word(browser) == word


def test_a_drag_crosses_the_gap_between_groups(browser: Browser, groups: str) -> None:
    browser.open(groups)
    places = {word[0]: np.array(at) for word, at in browser.middles("text").items()}
    browser.wheel(tuple(places["a"]), -9000)
    assert named_groups(browser) <= {"a"}
    browser.press("/", *"a0", "Enter")
    way = (places["b"] - places["a"]) / np.linalg.norm(places["b"] - places["a"])
    middle = np.array(*browser.middles("#map").values())
    for _ in range(25):
        browser.drag(tuple(middle + 150 * way), tuple(middle - 150 * way))
        assert browser.texts("text")
        if named_groups(browser) == {"b"}:
            break
    assert named_groups(browser) == {"b"}


def test_in_a_gap_a_signpost_leads_to_each_group(browser: Browser, groups: str) -> None:
    browser.open(groups + "#x=0&y=0&zoom=8")
    signposts = browser.middles("text")
    assert {text.split()[1][0] for text in signposts} == {"a", "b", "c"}
    text, at = next(iter(signposts.items()))
    browser.click(at)
    word = text.split()[1]
    assert shown_word(browser) == word
    assert named_groups(browser) == {word[0]}


def test_the_legend_brings_a_label_s_dots_into_view(browser: Browser, groups: str) -> None:
    browser.open(groups + "#word=a0&zoom=9")
    browser.wheel(*browser.middles("#map").values(), -9000)
    for label in "bca":
        browser.click_twice(browser.middles("#legend span")[label], touch=False)
        assert named_groups(browser) == {label}
        (dots,) = browser.each("#dots path:not(.dimmed)", "node.getAttribute(`d`)")
        assert dots.count("M") == 40
    browser.press("/", *"b0", "Enter")
    assert browser.texts("#dots .dimmed") == []


def test_a_search_chooses_only_the_word_that_was_typed(w2v: Run, browser: Browser, tmp_path: Path) -> None:
    words = ["catholic", "359", "apple", "New_York", "cat", "35", "Apple"]
    write_model(tmp_path / "model", words, np.random.default_rng(1).normal(size=(len(words), 4)))
    w2v("plot", tmp_path / "model", "--top-words", 4, "-o", tmp_path / "map.html")
    address = (tmp_path / "map.html").as_uri()
    for typed, offered in [("cat", "catholic"), ("35", "359"), ("Apple", "apple")]:
        browser.open(address)
        browser.press("/", *typed, "Enter")
        assert shown_word(browser) == ""
        assert f"“{typed}” is not on this map" in browser.texts("[role=status]")[0]
        assert browser.texts("li button") == [offered]
        browser.click(browser.middles("li button")[offered])
        assert shown_word(browser) == offered
    for typed, word in [("apple", "apple"), ("new york", "New_York")]:
        find(browser, typed)
        browser.press("Enter")
        assert shown_word(browser) == word


def test_each_search_is_one_step_back(page: Browser) -> None:
    for word in ["king", "w17", "queen"]:
        find(page, word)
        page.press("Enter")
    for word in ["w17", "king", ""]:
        page.go(-1)
        assert shown_word(page) == word
    page.go(3)
    assert "“queen” is not on this map" in page.texts("[role=status]")[0]


def test_the_list_says_what_it_shows(w2v: Run, model: Path, page: Browser, tmp_path: Path) -> None:
    def panel() -> str:
        return str(page.each("aside", "node.innerText")[0])

    assert "cosine" not in panel()
    page.press("/", *"king", "Enter")
    assert "By cosine, among the drawn words" in panel()
    w2v("plot", model, "king", "w1", "-o", tmp_path / "map.html")
    page.open((tmp_path / "map.html").as_uri() + "#word=king")
    assert "By cosine, in the whole model" in panel()


def test_dragging_pans_and_the_wheel_zooms_about_the_pointer(page: Browser) -> None:
    before = page.middles("text")
    page.drag((300, 300), (340, 320))
    page.mouse("Moved", (1090, 690))
    panned = page.middles("text")
    assert np.allclose(np.median(shifts(before, panned), axis=0), [40, 20], atol=0.1)
    assert shown_word(page) == ""

    find(page, "king")
    page.press("Enter")
    page.drag((300, 300), (200, 250))
    ring = "#marks circle:last-child"
    before, pointer = np.array(page.middles(ring)[""]), (200, 250)
    page.wheel(pointer, -100)
    factors = (np.array(page.middles(ring)[""]) - pointer) / (before - pointer)
    assert factors[0] > 1.1
    assert np.isclose(factors[0], factors[1], atol=0.01)


def test_no_drag_or_zoom_empties_the_screen(page: Browser) -> None:
    for wheel in (0, 9000, -9000):
        page.wheel((20, 680), wheel)
        assert page.texts("text")
        for start, end in [((790, 680), (10, 80)), ((10, 680), (790, 80))]:
            for _ in range(2):
                page.drag(start, end)
                assert page.texts("text")


def test_search_marks_matches_and_enter_goes_to_the_best(page: Browser) -> None:
    find(page, "KING")
    assert sorted(page.texts("text.marked")) == page.texts("li button") == ["king", "kingdom"]
    page.press("Enter")
    assert shown_word(page) == "king"
    assert np.allclose(page.middles("#marks circle:last-child")[""], *page.middles("#map").values(), atol=1)


def test_a_word_that_is_not_there_gets_a_message(page: Browser, address: str) -> None:
    find(page, "queen")
    page.press("Enter")
    assert "“queen” is not on this map" in page.texts("[role=status]")[0]
    page.open(address + "#word=jack&x=oops&y=1e99&zoom=-1")
    assert "“jack” is not on this map" in page.texts("[role=status]")[0]
    assert len(page.texts("text")) > 20


def test_given_words_stand_out_each_with_its_group(w2v: Run, model: Path, browser: Browser) -> None:
    given, path = ["king", "w1", "w2"], model.with_name("groups.html")
    w2v("plot", model, *given, "--neighbours", 10, "-o", path)
    browser.open(path.as_uri())
    sizes = dict(browser.each("text", "[node.textContent, parseFloat(getComputedStyle(node).fontSize)]"))
    assert len(sizes) == 33
    assert sorted(word for word in sizes if sizes[word] > min(sizes.values())) == given
    assert len(set(browser.each("#dots path", "getComputedStyle(node).stroke"))) == 3
    for word, at in browser.middles("#legend span").items():
        browser.click(at)
        assert set(browser.texts("text")) == {*given, *nearest(w2v, model, word, 10)}


def test_the_legend_picks_out_a_label_s_words(page: Browser) -> None:
    assert page.texts("#legend button") == ["royal3", f"{ODD[1]}2", "no label596"]
    page.click(page.middles("#legend span")[ODD[1]])
    assert sorted(page.texts("text")) == ["king", "w0"]
    page.reload()
    assert sorted(page.texts("text")) == ["king", "w0"]


def test_back_forward_reloading_and_a_link_keep_the_word_and_the_view(page: Browser) -> None:
    def assert_shows(word: str, labels: dict[str, Point]) -> None:
        assert shown_word(page) == word
        now = page.middles("text")
        assert now.keys() == labels.keys() and np.abs(shifts(labels, now)).max() < 0.1

    start = page.middles("text")
    find(page, "king")
    page.press("Enter")
    page.drag((300, 300), (340, 320))
    page.click(page.middles("#in")["+"])
    first = page.middles("text")
    second_word, at = list(page.middles("li button").items())[2]
    page.click(at)
    second = page.middles("text")
    assert second != first

    page.go(-1)
    assert_shows("king", first)
    page.go(-1)
    assert_shows("", start)
    page.go(2)
    assert_shows(second_word, second)
    page.reload()
    assert_shows(second_word, second)
    page.open(page.value("location.href"))
    assert_shows(second_word, second)


def test_the_keyboard_alone_pans_zooms_and_goes_from_word_to_word(page: Browser) -> None:
    page.press("Tab")
    start = page.middles("text")
    page.press("ArrowLeft")
    panned = page.middles("text")
    assert np.allclose(np.median(shifts(start, panned), axis=0), [60, 0], atol=0.1)
    page.press("+")
    zoomed = page.middles("text")
    assert spread(zoomed, panned) > 1.3 * spread(panned, zoomed)

    page.press("Enter")
    assert shown_word(page) != ""
    # Past the search box and its three buttons. After that, the list is one Tab away.
    for tabs in (5, 1):
        neighbour = page.texts("li button")[0]
        page.press(*["Tab"] * tabs, "Enter")
        assert shown_word(page) == neighbour
    page.press("Escape")
    assert shown_word(page) == ""


@pytest.mark.parametrize("size", [(320, 568), (667, 375)])
def test_on_a_phone_a_tap_shows_all_the_neighbours(
    w2v: Run, model: Path, browser: Browser, address: str, size: tuple[int, int]
) -> None:
    browser.open(address, size, touch=True)
    word, at = list(browser.middles("text").items())[-1]
    browser.touch([at])
    assert shown_word(browser) == word
    boxes = browser.boxes("li button")
    assert list(boxes) == nearest(w2v, model, word)
    for name, box in boxes.items():
        corners = f"[[{box['left'] + 1}, {box['top'] + 1}], [{box['right'] - 1}, {box['bottom'] - 1}]]"
        on_top = browser.value(f"{corners}.map((at) => document.elementFromPoint(...at)?.textContent)")
        assert on_top == [name, name]

    before = browser.middles("text")
    browser.touch([(130, 200), (190, 200)], [(115, 200), (205, 200)])
    after = browser.middles("text")
    assert spread(after, before) > 1.2 * spread(before, after)
    assert shown_word(browser) == word


def test_each_epoch_s_loss_can_be_read(w2v: Run, browser: Browser, tmp_path: Path) -> None:
    epochs = [{"loss": 3 - epoch / 8, "holdout_loss": 2.9 - epoch / 10} for epoch in range(7)]
    (tmp_path / "run.json").write_text(json.dumps({"epochs": epochs}))
    w2v("plot", "--report", tmp_path / "run.json", "-o", tmp_path / "loss.html")
    browser.open((tmp_path / "loss.html").as_uri())
    rows = [[str(at + 1), *(f"{loss:.4f}" for loss in epoch.values())] for at, epoch in enumerate(epochs)]
    assert browser.each("tr:has(td)", "[...node.cells].map((cell) => cell.textContent)") == rows
    assert {loss for row in rows for loss in row[1:]} <= set(browser.texts("text"))


def test_the_picture_is_well_formed(w2v: Run, model: Path, browser: Browser, tmp_path: Path) -> None:
    w2v("plot", model, "-o", tmp_path / "map.svg")
    browser.open((tmp_path / "map.svg").as_uri())
    assert browser.texts("parsererror") == []
    assert browser.texts("circle title") == WORDS[:300]
