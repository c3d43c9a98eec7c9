"""The editor in Chromium, by mouse and keyboard, against the same edits in Python."""

import os
import shutil
import threading
from contextlib import ExitStack
from functools import partial

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import cutwise
from cutwise._editor.assets import assets
from cutwise._editor.rows import Given
from cutwise._editor.server import EditorServer
from cutwise._editor.session import Session
from support.editing import FEATURES, MARKUP, applications, run

ROWS = applications()[[*FEATURES, "bad"]]
CARD = cutwise.Scorecard().fit(ROWS, "bad")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert path, "install chromium, or name its program in CHROMIUM"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    """Any error in it fails the test."""
    page, errors = browser.new_page(viewport={"width": 1200, "height": 1300}), []
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    yield page
    page.context.close()
    assert errors == []


@pytest.fixture
def start(page, tmp_path):
    """Serves an object, which is saved to new.json, and opens the page. Nothing else may load."""
    with ExitStack() as stack:

        def started(fitted, rows=ROWS):
            save = partial(cutwise.save, path=tmp_path / "new.json")
            session = Session(fitted, Given(rows), Given(applications(500, seed=1)))
            server = stack.enter_context(EditorServer(session, save, "new.json"))
            thread = threading.Thread(target=server.serve_until_finished)
            thread.start()
            stack.callback(thread.join)
            stack.callback(server.finished.set)
            page.on("request", lambda sent: sent.url.startswith(server.url) or others.append(sent))
            page.goto(server.url)
            return session

        others = []
        yield started
    assert others == []


def settle(page):
    expect(page.locator(".cutwise-editor")).to_have_attribute("aria-busy", "false")


def show(page, name):
    page.get_by_role("navigation").get_by_text(name, exact=True).click()
    expect(page.locator("h3")).to_have_text(name)
    settle(page)


def done(page, n_edits):
    expect(page.locator("li:not(.is-undone)")).to_have_count(n_edits)
    settle(page)


def middle(locator):
    # An element that is drawn anew between being found and being measured has no box.
    box = locator.bounding_box() or locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def hold(page, locator, x, y):
    page.mouse.move(*middle(locator))
    page.mouse.down()
    page.mouse.move(x, y, steps=4)


def test_drag_merge_undo_and_save(page, start, tmp_path):
    session = start(CARD)
    show(page, "age")
    handle, tiles = page.locator(".cw-pill").first, page.locator("header .cw-change")
    x, y = middle(handle)
    hold(page, handle, x - 45, y)
    # The scores follow while the button is still down.
    expect(tiles).to_have_count(2)
    settle(page)
    assert session.result is CARD
    page.mouse.up()
    done(page, 1)
    old = CARD.binning_.partitions["age"].cuts[0]
    new = float(page.get_by_label("Value of cut 1", exact=True).input_value())
    assert 18 < new < old
    for code in (1, 2):
        page.get_by_role("checkbox").nth(code).check()
    page.get_by_role("button", name="Merge").click()
    done(page, 2)
    page.get_by_role("button", name="Drop column").click()
    done(page, 3)
    page.get_by_role("button", name="Undo").click()
    done(page, 2)
    page.get_by_role("button", name="Finish").click()
    expect(page.locator("h3")).to_contain_text("Saved to new.json")

    expected = CARD.move_cut("age", old, new, ROWS).merge_bins("age", [1, 2], ROWS)
    code = page.locator("pre").text_content()
    for edited in cutwise.load(tmp_path / "new.json"), run(code, CARD, X=ROWS):
        assert edited.edits_ == expected.edits_
        assert np.array_equal(edited.points(ROWS), expected.points(ROWS))


def test_the_keyboard_alone(page, start):
    session = start(CARD)
    show(page, "arrears")
    page.keyboard.press("a")
    page.keyboard.type("4\n")
    done(page, 1)
    for _ in range(20):
        page.keyboard.press("Tab")
        if page.locator("[aria-valuetext='4']:focus").count():
            break
    page.keyboard.press("ArrowRight")
    expect(page.locator(".cw-cut:focus")).to_have_attribute("aria-valuetext", "5")
    page.keyboard.press("Escape")
    expect(page.locator(".cw-cut:focus")).to_have_attribute("aria-valuetext", "4")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    done(page, 2)
    page.keyboard.press("Delete")
    done(page, 3)
    page.keyboard.press("Control+z")
    done(page, 2)
    assert session.result.edits_ == (
        CARD.add_cut("arrears", 4, ROWS).move_cut("arrears", 4, 5, ROWS).edits_
    )
    page.keyboard.press("Control+Shift+z")
    done(page, 3)


def test_the_other_edits_and_a_closed_tab(page, start, tmp_path):
    start(CARD)
    show(page, "income")
    box = page.locator(".cw-chart").bounding_box()
    page.mouse.dblclick(box["x"] + 0.9 * box["width"], box["y"] + 200)
    done(page, 1)
    page.get_by_label("Round the cuts").select_option("to 1 digit")
    done(page, 2)
    page.get_by_label("Trend of").select_option("Trend: falling")
    done(page, 3)
    page.get_by_label("Add a cut at").fill("many")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("must be a number")
    show(page, "age")
    page.get_by_label("Place of missing").select_option(index=1)
    done(page, 4)
    page.get_by_label("Name of").first.fill(MARKUP)
    page.keyboard.press("Enter")
    done(page, 5)
    show(page, "job")
    chip = page.locator(".cw-chip", has_text="clerk")
    hold(page, chip, *middle(page.locator(".cw-chip", has_text="student")))
    page.mouse.up()
    done(page, 6)
    chip.press("n")
    done(page, 7)
    expect(chip).to_be_focused()
    # A level and a name that look like markup are text.
    assert (page.locator("img").count(), page.title()) == (0, "cutwise editor")
    page.close()
    names = [edit.name for edit in cutwise.load(tmp_path / "new.json").edits_]
    of_income = ["add_cut", "round_cuts", "set_trend"]
    assert names == ["merge_bins", "name_bins", *of_income, "move_level", "move_level"]


def test_fuzzy_sets_a_pair_and_the_dark(page, start):
    rows = applications()[["age", "income", "loss"]]
    model = cutwise.JointRegressor([("age", "income")], fuzzy=True).fit(rows, "loss")
    page.emulate_media(color_scheme="dark")
    start(model, rows)
    show(page, "income")
    expect(page.locator(".is-dark .cw-curve")).to_have_count(model.partitions_["income"].n_bins)
    show(page, "age × income")
    pair = next(term for term in model.terms_ if not term.is_main)
    expect(page.locator(".cw-cell").first).to_contain_text(f"{abs(pair.values[0, 0]):.1f}"[:2])


def test_the_widget_loads_its_modules_and_edits(page):
    """The model is anywidget's, as far as the widget uses it."""
    widget, sent = cutwise.editor(CARD, ROWS), []
    widget.send = sent.append

    def answer(content):
        widget._handle_custom_msg(content, [])
        return sent.pop()

    page.expose_function("answer", answer)
    page.add_style_tag(content=assets()["editor.css"])
    page.evaluate(
        """async ([source, modules]) => {
          const handlers = {};
          const model = {
            get: (name) => ({ _modules: modules })[name],
            on: (name, handler) => { handlers[name] = handler; },
            send: async (content) => handlers["msg:custom"](await answer(content)),
          };
          const address = URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
          const el = document.body.appendChild(document.createElement("div"));
          await (await import(address)).default.render({ model, el });
        }""",
        [assets()["widget.js"], widget._modules],
    )
    show(page, "age")
    page.locator(".cw-pill").first.dblclick(force=True)
    done(page, 1)
    assert [edit.name for edit in widget.result.edits_] == ["remove_cut"]
