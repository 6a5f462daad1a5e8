"""The report in Chromium and Firefox, with real clicks and keys. Only local files are opened."""

import io
import re
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

from patchlens.core.similarity.classifier import TrainableSimilarity
from patchlens.core.smoothing.svm import SmoothSVM
from patchlens.core.study.project import Project
from patchlens.core.study.project_files import save_project
from patchlens.core.study.study import open_study
from patchlens.viewer.cli.main import main
from tests.pictures import patterned, write_folder
from tests.viewer.figures.firefox import END, FIREFOX, LEFT, firefox_at

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on the PATH")

NAMES = (
    '<img src=x onerror="document.title=1">',
    "{{ 7*7 }} &amp; $\\x$ <!-- '",
    "unbroken" * 14,
)
PHONE = {"viewport": {"width": 340, "height": 700}, "has_touch": True, "is_mobile": True}


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """Of three classes with awkward names, beside the pictures that it was made from."""
    folder = tmp_path_factory.mktemp("report")
    images, _ = patterned(3, 18, noise=0.9)
    source = write_folder(folder / "<b>set", images, np.repeat(NAMES, 18))
    for file in list(source.glob("*/*.png")):
        file.rename(file.with_name(f'{file.stem}"><script>.png'))
    path, options = folder / "report.html", "--n-prototypes 2 --compare svm,pca"
    project = Project(str(source), spares_third=True)  # so that one model makes all the mistakes
    save_project(project, folder / "set.plp")
    assert main(["report", str(folder / "set.plp"), "-o", str(path), *options.split()]) == 0
    study = open_study(project)
    data, train, test = study.data, study.split.train, study.split.test
    return SimpleNamespace(
        path=path,
        names=data.names[test],
        train=(data.images[train], data.labels[train], data.groups[train]),
        test=(data.images[test], data.labels[test]),
    )


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])


@pytest.fixture
def visit(browser, report):
    """Opens the report. Any request, error or refusal by its policy fails the test."""
    contexts, events = [], []

    def open_page(**options):
        contexts.append(browser.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        page.on("request", lambda request: events.append(request.url))
        page.on("console", lambda message: events.append(message.text))
        page.on("pageerror", lambda error: events.append(error.message))
        page.goto(report.path.as_uri())
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert [each for each in events if not each.startswith("data:")] == [report.path.as_uri()]


def seen(page, selector):
    return page.locator(f"{selector} >> visible=true")


def pixels_of(element):
    return np.asarray(Image.open(io.BytesIO(element.screenshot())).convert("RGB"), float)


def test_a_click_on_a_region_shows_its_best_and_worst_matches(visit, report):
    page, model = visit(), TrainableSimilarity(n_prototypes=2).fit(*report.train)
    prototype = int(np.argmax([len(each) for each in model.regions_]))
    label = model.classes_[model.prototype_codes_[prototype]]
    page.get_by_role("button", name=f"{label}, prototype {prototype % 2 + 1}").click()
    picture, regions = seen(page, ".open"), model.regions_[prototype]
    picture.scroll_into_view_if_needed()
    box, (images, *_) = picture.bounding_box(), report.train
    (row, col, height, width), zoom = regions[-1].tolist(), box["height"] / 16
    x, y = box["width"] / 2 + zoom * (col + width / 2 - 6), zoom * (row + height / 2)
    picture.click(position={"x": x, "y": y})
    assert seen(page, ".step h3").inner_text().startswith(f"Region {len(regions)} of")
    others = np.delete(images, model.prototype_indices_[prototype], axis=0)
    assert len(regions) > 1
    for index, (row, col, height, width) in reversed(list(enumerate(regions.tolist()))):
        number = picture.locator(f"[data-region='{index}'] text").bounding_box()
        page.mouse.click(number["x"] + number["width"] / 2, number["y"] + number["height"] / 2)
        step = seen(page, ".step").inner_text()
        assert step.startswith(f"Region {index + 1} of {len(regions)}")
        assert float(seen(page, ".chosen rect").first.get_attribute("x")) == col
        part = np.s_[row : row + height, col : col + width]
        own = np.ravel(model.prototypes_[prototype][part])
        matches = np.sort([np.corrcoef(own, np.ravel(each[part]))[0, 1] for each in others])
        shown = [float(each) for each in re.findall(r"(?m)^-?\d\.\d\d$", step.replace("−", "-"))]
        assert shown == pytest.approx([*matches[::-1][:4], *matches[:4]], abs=0.02)


def test_the_keyboard_alone_reaches_prototypes_regions_and_the_slider(visit):
    page = visit()

    def tab_to(selector):
        for _ in range(40):
            page.keyboard.press("Tab")
            if page.locator(f"{selector}:focus").count():
                return
        pytest.fail(f"Tab never reaches {selector}")

    tab_to(".chooser [aria-pressed=false]")
    page.keyboard.press("Enter")
    name = page.locator(":focus").get_attribute("aria-label")
    assert seen(page, ".prototype h3").first.inner_text() == name
    count = seen(page, ".open").locator(".box").count()
    page.keyboard.press("ArrowLeft")
    assert seen(page, ".step h3").inner_text() == f"Region {count} of {count}"
    tab_to("[aria-label='Next region']")
    page.keyboard.press("Space")
    assert seen(page, ".step h3").inner_text() == f"Region 1 of {count}"
    tab_to("input")
    page.keyboard.press("End")
    assert page.locator("input").get_attribute("aria-valuetext").startswith("γ = 1000 error ")


def test_the_arrow_keys_work_the_figure_in_view_wherever_the_focus_is(visit):
    page = visit()
    page.get_by_role("link", name="Prototypes").click()
    page.get_by_role("heading", name="Prototypes and their regions").click()
    page.keyboard.press("ArrowLeft")
    assert re.fullmatch(r"Region (\d+) of \1", seen(page, ".step h3").inner_text())
    page.get_by_role("link", name="Smoothing").click()
    page.keyboard.press("ArrowRight")
    assert not page.locator(".slider h3").inner_text().startswith("γ = 1 ")


def test_a_mistake_follows_its_colour_key_and_can_be_enlarged(visit):
    page = visit()
    first, second = page.locator("#mistakes li").all()[:2]
    assert page.locator("#mistakes .key").bounding_box()["y"] < first.bounding_box()["y"]
    first.locator("button").click()
    large = seen(page, "dialog li")
    assert large.bounding_box()["width"] > 3 * first.bounding_box()["width"]
    assert large.inner_text() == first.inner_text()
    page.keyboard.press("ArrowRight")
    assert large.inner_text() == second.inner_text()
    page.keyboard.press("Escape")
    assert not large.count()


@pytest.mark.skipif(not FIREFOX, reason="Firefox is not on the PATH")
def test_the_keys_and_the_slider_work_in_firefox(report, tmp_path):
    with firefox_at(report.path, tmp_path) as page:
        page.click(".prototype:not([hidden]) [data-region='0'] text")
        page.click("#prototypes h2")
        page.press(LEFT)
        step = page.text(".prototype:not([hidden]) .step:not([hidden]) h3")
        assert re.fullmatch(r"Region (\d+) of \1", step)
        page.click(".slider input")
        page.press(END)
        assert page.text(".slider h3").startswith("γ = 1000 ")
        page.press(LEFT)
        assert page.text(".slider h3").startswith("γ = 464 ")
        page.click("#mistakes .pair")
        assert page.text("dialog .name") == page.text("#mistakes .name")


def test_the_slider_moves_the_weights_the_cursor_and_the_mistakes(visit, report):
    page, (images, labels), cursors = visit(), report.test, []
    for key, gamma in ("Home", 0), ("End", 1000):
        page.locator("input").press(key)
        model = SmoothSVM(gamma=gamma).fit(*report.train)
        is_wrong = model.predict(images) != labels
        error = np.mean([is_wrong[labels == each].mean() for each in NAMES])
        assert page.locator(".slider h3").inner_text().startswith(f"γ = {gamma} error {error:.1%}")
        assert seen(page, ".missed h4").inner_text().startswith(f"{is_wrong.sum()} mistake")
        cursors.append(seen(page, ".curve i").bounding_box()["x"])
        # The colours grow lighter with the weight, so the screen must follow the model's own.
        tile = seen(page, ".weights > div").filter(has_text=model.classes_[0]).locator("svg")
        screen = pixels_of(tile).mean(axis=2)
        zoom, (rows, cols) = len(screen) / 16, np.indices((16, 12)) + 0.5
        cols = screen.shape[1] / 2 + zoom * (cols - 6)
        lightness = screen[(zoom * rows).astype(int), cols.astype(int)]
        assert np.corrcoef(lightness.ravel(), model.coef_[0].ravel())[0, 1] > 0.95
    # The axis runs over five powers of ten, after a stretch from 0 of 0.7 of one.
    chart = page.locator(".curve").bounding_box()
    at_ten = cursors[1] - 2 / 5.7 * (cursors[1] - cursors[0])
    page.mouse.click(at_ten, chart["y"] + chart["height"] / 2)
    assert page.locator(".slider h3").inner_text().startswith("γ = 10 ")


def test_every_mistake_is_listed_and_names_stay_text(visit, report):
    page, (images, labels) = visit(), report.test
    predicted = TrainableSimilarity(n_prototypes=2).fit(*report.train).predict(images)
    wrong = zip(labels, predicted, report.names, strict=True)
    expected = [f"{label} → {given}\n{name}" for label, given, name in wrong if label != given]
    assert expected
    assert [each.strip() for each in page.locator("#mistakes li").all_inner_texts()] == expected
    assert set(page.locator(".classes tbody th").all_inner_texts()) == set(NAMES)
    assert page.locator("h1").inner_text() == "<b>set"
    assert (page.locator("script").count(), page.locator("b, [onerror]").count()) == (1, 0)
    assert page.evaluate("[...document.images].every(image => image.naturalWidth)")


def test_without_scripts_it_shows_its_first_views_and_no_dead_control(visit):
    page = visit(java_script_enabled=False)
    for view in ".prototype", ".step", ".chosen", ".weights", ".missed", ".curve i", ".landmarks":
        assert seen(page, view).count() == 1, view
    assert page.locator(".slider h3").inner_text().startswith("γ = 1 ")
    assert not seen(page, "input, button:enabled").count()
    assert pixels_of(seen(page, ".weights svg").first).std() > 20


def test_on_a_phone_nothing_is_wider_than_the_screen_and_taps_work(visit):
    page = visit(**PHONE)
    page.get_by_text("The pictures in this file").tap()
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    assert seen(page, ".classes td div .tile").count() == 4 * len(NAMES)
    page.get_by_role("button", name="Previous region").tap()
    assert re.fullmatch(r"Region (\d+) of \1", seen(page, ".step h3").inner_text())


def test_print_keeps_the_chosen_views_and_drops_the_controls(visit):
    page = visit()
    page.locator("input").press("End")
    page.emulate_media(media="print")
    assert page.locator(".slider h3").inner_text().startswith("γ = 1000 ")
    assert seen(page, ".landmarks svg").count() == 6
    assert not seen(page, "input, nav, .stepper button").count()
    assert 3 <= len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) <= 7
