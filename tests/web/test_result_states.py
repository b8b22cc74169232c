"""How the page presents conversions, exclusions, custom models and changes of the service."""

import random
import re

import pytest
from playwright.sync_api import expect

from tests.support import run_command, start_server, wait_until
from tests.web.support import fill_fields, get_field

pytestmark = [pytest.mark.browser, pytest.mark.process]


def train_churn_model(directory, row_count):
    generator = random.Random(row_count)
    rows = ["urine_density,Has_Car,tenureMonths,churned"]
    for _ in range(row_count):
        density, has_car = generator.gauss(1.02, 0.01), generator.randint(0, 1)
        churned = int(density + 0.01 * has_car + generator.gauss(0, 0.01) > 1.025)
        rows.append(f"{density:.3f},{has_car},{generator.randint(1, 60)},{churned}")
    table = directory / "churn.csv"
    table.write_text("\n".join(rows))
    options = ["--target", "churned", "--penalty", 1, "--out", directory / "churn.joblib"]
    result = run_command("train", table, *options)
    assert result.exit_code == 0, result.stderr


@pytest.fixture(scope="module")
def models_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("models")
    train_churn_model(directory, 120)
    table = tmp_path_factory.mktemp("import") / "coefficients.csv"
    table.write_text("field,coefficient\nintercept,-1\ndose,0.1\nweight,0.1\n")
    result = run_command("import", table, "--out", directory / "imported.joblib")
    assert result.exit_code == 0, result.stderr
    return directory


@pytest.fixture(scope="module")
def custom_server(models_directory):
    with start_server(models=models_directory) as server:
        yield server


def open_model(page, server, name):
    page.goto(f"http://127.0.0.1:{server.port}/?model={name}")


def expect_description(page, name, pattern):
    expect(get_field(page, name)).to_have_accessible_description(re.compile(pattern))


def test_conversion_and_range_warning_are_both_shown(form_page):
    fill_fields(form_page, total_protein="15", rectal_temperature="88")
    expect_description(form_page, "total_protein", "Read as 1.5 g/dL, from 15 g/L.*outside")
    expect_description(form_page, "rectal_temperature", "Read as 31.11 °C, from 88 °F.*outside")


def test_excluded_value_is_printed_with_its_warning(form_page):
    fill_fields(form_page, total_protein="65", abdominal_fluid_protein="4.5")
    form_page.emulate_media(media="print")
    expect(form_page.get_by_text("Fluid protein: 4.5")).to_be_visible()
    expect(form_page.locator(".warnings")).to_contain_text("Enter it with g/dL or g/L")
    expect(form_page.locator(".missing")).not_to_contain_text("Fluid protein")


def test_zero_coefficient_is_labelled_as_widening_the_interval(form_page):
    fill_fields(form_page, pain="depressed", respiratory_rate="90")
    expect(form_page.locator(".reasons li").last).to_contain_text("uncertain")
    expect(form_page.locator(".uncertain")).to_contain_text("can widen the interval")
    expect_description(form_page, "respiratory_rate", "widen the interval")


def test_field_error_avoids_api_wording(form_page):
    fill_fields(form_page, pulse="abc")
    message = "“abc” could not be read. Enter a number from 10 to 300"
    expect_description(form_page, "pulse", message)
    expect(form_page.locator(".result")).to_contain_text(f"Pulse: {message}")


def test_unauthorized_response_offers_a_key_box(form_page):
    form_page.route("**/explain", lambda route: route.fulfill(status=401, json={}), times=1)
    fill_fields(form_page, pain="depressed")
    expect(form_page.locator(".result")).to_contain_text("The key is missing or has changed")
    form_page.get_by_label("Current key").fill("new-key")
    with form_page.expect_request("**/explain") as request:
        form_page.keyboard.press("Enter")
    assert request.value.headers["authorization"] == "Bearer new-key"
    expect(form_page.locator(".reasons")).to_contain_text("Pain: Depressed")


@pytest.mark.parametrize("trigger", ["button", "shortcut"])
def test_print_waits_for_the_result(form_page, trigger):
    form_page.evaluate("""() => {
        const { shadowRoot } = document.querySelector("logitserve-form");
        window.printedStates = [];
        window.print = () => printedStates.push(shadowRoot.querySelector(".result").dataset.state);
    }""")
    pending_routes = []
    form_page.route("**/explain", lambda route: pending_routes.append(route))
    with form_page.expect_request("**/explain"):
        fill_fields(form_page, pain="depressed")
    if trigger == "button":
        form_page.locator("#print").click()
    else:
        form_page.keyboard.press("Control+p")
    assert form_page.evaluate("printedStates") == []
    pending_routes[0].continue_()
    form_page.locator(".probability").wait_for()
    assert form_page.evaluate("printedStates") == ["answered"]


def test_findings_survive_model_switch_navigation_and_clear(form_page):
    pulse = get_field(form_page, "pulse")
    fill_fields(form_page, pulse="88")
    form_page.get_by_label("Model", exact=True).select_option("admission")
    get_field(form_page, "gpa").wait_for()
    form_page.get_by_label("Model", exact=True).select_option("horse-colic")
    expect(pulse).to_have_value("88")
    form_page.goto("about:blank")
    form_page.go_back()
    expect(pulse).to_have_value("88")
    expect(form_page.get_by_text("entered earlier in this tab")).to_be_visible()
    form_page.get_by_role("button", name="Clear").click()
    expect(pulse).to_have_value("")
    form_page.get_by_role("button", name="Undo").click()
    expect(form_page.locator(".reasons")).to_contain_text("Pulse: 88")


def test_probability_stays_visible_in_a_short_viewport(form_page):
    form_page.set_viewport_size({"width": 1366, "height": 650})
    fill_fields(form_page, pain="depressed", pulse="88", peristalsis="absent", reflux_ph="3")
    form_page.locator(".next button").last.click()
    expect(form_page.locator(".probability")).to_be_in_viewport(ratio=0.9)
    form_page.locator("form").first.evaluate(
        "() => scrollBy(0, document.querySelector('#exam').getBoundingClientRect().bottom - 500)"
    )
    expect(form_page.locator(".glance.pinned strong")).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize("viewport_width", [360, 1366])
def test_element_has_a_usable_width_in_shrink_to_fit_parents(form_page, viewport_width):
    form_page.set_viewport_size({"width": viewport_width, "height": 700})
    widths = form_page.evaluate("""() => {
        const element = document.querySelector("logitserve-form");
        return [
            ["div", "display: flex"],
            ["div", "display: flex; flex-direction: column; align-items: center"],
            ["dialog", "display: block"],
        ].map(([name, style]) => {
            const parent = document.createElement(name);
            parent.style.cssText = style;
            document.body.append(parent);
            parent.moveBefore(element, null);
            return element.offsetWidth;
        });
    }""")
    assert all(280 <= width <= viewport_width for width in widths), widths


def test_inferred_model_has_readable_labels_and_exact_values(page, custom_server):
    open_model(page, custom_server, "churn")
    page.get_by_label("Has Car").select_option(label="Yes")
    expect(page.get_by_label("Tenure months")).to_be_visible()
    page.get_by_label("Urine density").fill("1.006")
    expect(page.locator(".reasons")).to_contain_text("Urine density: 1.006")
    expect(page.locator(".reasons")).to_contain_text("Has Car: Yes")
    expect(page.locator(".headline")).to_contain_text("chance of “Churned: yes”")


def test_page_follows_a_retrained_model(page, custom_server, models_directory):
    def get_version():
        return custom_server.get("/models/churn").json()["version"]

    open_model(page, custom_server, "churn")
    expect(page.locator("#limits")).to_contain_text("120")
    old_version = get_version()
    train_churn_model(models_directory, 200)
    wait_until(lambda: get_version() != old_version)
    fill_fields(page, urine_density="1.03")
    expect(page.locator("#limits")).to_contain_text("200")
    error_rate = custom_server.get("/models/churn/metrics").json()["error_rate"]
    expect(page.locator("#quality b")).to_contain_text(f"{int(error_rate * 100 + 0.5)}%")
    expect(page.locator(".reasons")).to_contain_text("1.03")
    expect(get_field(page, "urine_density")).to_be_focused()


def test_required_fields_are_marked_and_requested(page, custom_server):
    open_model(page, custom_server, "imported")
    page.get_by_label("Dose (required)").fill("2")
    expect(page.locator(".result")).to_contain_text("Still needed for an estimate:Weight")
    page.get_by_label("Weight (required)").fill("3")
    expect(page.locator(".probability")).to_have_text("38%")


def test_custom_threshold_is_stated(page, custom_server):
    def replace_metadata(route):
        route.fulfill(json=route.fetch().json() | {"threshold": 0.3})

    def add_threshold(route):
        route.continue_(post_data=route.request.post_data_json | {"threshold": 0.3})

    page.route("**/models/imported", replace_metadata)
    page.route("**/explain", add_threshold)
    open_model(page, custom_server, "imported")
    fill_fields(page, dose="2", weight="3")
    expect(page.locator(".threshold")).to_contain_text(re.compile("^Above.*cut-off of 30%.*yes"))


def test_printed_sheet_names_the_patient(page, tmp_path):
    api_key = "a-key-for-the-printed-sheet"
    with start_server(api_key=api_key, state_dir=tmp_path) as server:
        open_model(page, server, "horse-colic")
        page.locator("#log > summary").click()
        page.locator("#log").get_by_label("API key").fill(api_key)
        page.keyboard.press("Enter")
        page.locator("#case-id").fill("Bella 12")
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        page.emulate_media(media="print")
        expect(page.get_by_text("Patient: Bella 12")).to_be_visible()
