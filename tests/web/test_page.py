import csv
import random
import re

import pytest
from playwright.sync_api import expect

from tests.support import post_prediction, run_command, start_server
from tests.web.support import DESKTOP_VIEWPORT, HTML_MARKUP, PHONE_VIEWPORT, fill_fields, get_field

pytestmark = [pytest.mark.browser, pytest.mark.process]

FEATURES = {
    "age_group": "adult",
    "pain": "intermittent_severe",
    "pulse": "88",
    "mucous_membranes": "pale_cyanotic",
    "capillary_refill_class": "prolonged",
}


def expect_prediction(page, server, features, model="horse-colic"):
    response = post_prediction(server, features, "/explain", model=model)
    _, probability = response["probabilities"].values()
    expect(page.locator(".probability")).to_have_text(f"{probability:.0%}")
    return response


def expect_no_prediction(page):
    assert "%" not in page.locator(".result").inner_text() + page.locator(".glance").inner_text()


def test_form_shows_prediction_and_explanation(page, server, base_url):
    request_urls, console_messages = [], []
    page.on("request", lambda request: request_urls.append(request.url))
    page.on("console", lambda message: console_messages.append(message.text))
    page.goto(base_url)
    features = FEATURES | {"rectal_temperature": "102.2"}
    fill_fields(page, **features)
    low, high = expect_prediction(page, server, features)["interval"]
    result = page.locator(".result")
    expect(result).to_contain_text(f"{low:.0%} to {high:.0%}")
    expect(result).to_contain_text(re.compile(r"About \d in 10 horses like this"))
    expect(result).to_contain_text("surgery included. “Died” includes horses that were euthanised")
    expect(result.locator(".reasons li")).to_have_count(6)
    expect(result.locator(".reasons li").first).to_contain_text("abnormal▼ lowers")
    expect(result).to_contain_text("Rectal temperature: 39.0 °C")
    expect(get_field(page, "rectal_temperature")).to_have_accessible_description(
        re.compile("Normal 37.2–38.3.*Read as 39.0 °C")
    )
    expect(result.locator(".missing")).to_contain_text("Gut sounds")
    expect(result.locator(".missing")).not_to_contain_text("Surgery")
    result.locator(".next button").first.click()
    expect(page.locator(".field :focus")).to_have_value("")
    assert all(url.startswith(base_url) for url in request_urls)
    assert not console_messages


def test_empty_form_follows_model_metadata_and_shows_no_prediction(form_page, server):
    model = server.get("/models/horse-colic").json()
    expect(form_page.locator("legend")).to_have_text(model["groups"])
    expect(get_field(form_page, "surgery")).to_have_count(0)
    zero_weight_fields = [f for f in model["fields"] if not f["carries_weight"] and not f["unused"]]
    expect(form_page.get_by_text("Effect uncertain")).to_have_count(len(zero_weight_fields))
    expect_no_prediction(form_page)


def test_page_shows_model_metrics_and_limits(form_page, server):
    model = server.get("/models/horse-colic").json()
    expect(form_page.locator("#quality")).to_contain_text(
        f"wrong {server.get('/models/horse-colic/metrics').json()['error_rate']:.0%} of the time"
    )
    expect(form_page.locator("#quality tbody tr")).to_have_count(5)
    expect(form_page.locator("#limits li")).to_have_text(model["limits"])


def test_base_rate_is_not_shown_as_a_prediction(form_page, server):
    fill_fields(form_page, pulse="0", lactate="6")
    expect(form_page.locator(".result")).to_contain_text("Blood lactate is recorded, but")
    expect(get_field(form_page, "lactate")).to_have_accessible_description(re.compile("abnormal"))
    expect(get_field(form_page, "pulse")).to_have_accessible_description(
        re.compile("as not recorded")
    )
    assert form_page.locator(".probability").count() == 0
    fill_fields(form_page, pulse="88")
    expect_prediction(form_page, server, {"pulse": 88})
    expect(form_page.locator(".glance")).to_contain_text("1 warning")
    form_page.get_by_role("button", name="Clear").click()
    expect(get_field(form_page, "pulse")).to_have_value("")
    expect_no_prediction(form_page)


def test_contributions_are_relative_to_reference_values(form_page):
    fill_fields(form_page, pulse="40", pain="continuous_severe", lactate="6")
    rows = form_page.locator(".reasons li")
    expect(rows).to_have_text(
        [
            "Pain: Continuous severe abnormal▼ lowers",
            "Pulse: 40 beats/minnormal",
            "Blood lactate: 6.0 mmol/L abnormalno weight",
        ]
    )
    expect(form_page.locator(".baseline")).to_have_text("Against normal horses.")
    fill_fields(form_page, age_group="adult")
    expect(form_page.locator(".baseline")).to_contain_text("Age: against the average")


def test_normal_range_follows_age_group_and_cautions_are_under_their_fields(form_page):
    def expect_description(name, pattern):
        expect(get_field(form_page, name)).to_have_accessible_description(re.compile(pattern))

    fill_fields(form_page, age_group="young", packed_cell_volume="22")
    expect_description("pulse", "Normal 60–120")
    expect_description("age_group", "only 28 foals")
    expect_description("packed_cell_volume", "abnormal.*cannot judge blood loss")
    form_page.get_by_role("button", name="Clear").click()
    expect_description("pulse", "Normal 28–44")
    form_page.locator("logitserve-form").evaluate("form => form.findings = {age_years: 0.1}")
    expect_description("pulse", "Normal 60–120")


def test_null_contribution_value_is_shown_as_not_recorded(form_page):
    def add_missing_indicator(route):
        body = route.fetch().json()
        indicator = {"field": "pulse", "value": None, "log_odds": -0.5}
        body["contributions"].append(indicator | {"log_odds_vs_normal": None, "abnormal": None})
        route.fulfill(json=body)

    form_page.route("**/explain", add_missing_indicator)
    fill_fields(form_page, pain="depressed")
    expect(form_page.locator(".reasons")).to_contain_text("Pulse: Not recorded▼ lowers")
    expect(get_field(form_page, "pulse")).to_have_accessible_description("Normal 28–44.")


def test_error_is_shown_under_its_field(page, server, base_url):
    page.goto(base_url)
    fill_fields(page, pain="depressed")
    expect_prediction(page, server, {"pain": "depressed"})
    fill_fields(page, pulse="888")
    expect(get_field(page, "pulse")).to_have_accessible_description(re.compile("from 10 to 300"))
    expect(get_field(page, "pulse")).to_have_attribute("aria-invalid", "true")
    expect_no_prediction(page)
    fill_fields(page, pulse="88 bpm")
    expect_prediction(page, server, {"pain": "depressed", "pulse": 88})
    expect(get_field(page, "pulse")).to_have_attribute("aria-invalid", "false")


def test_warning_is_shown_under_its_field_when_another_name_is_a_prefix(page, tmp_path):
    rows = (f"{20 + n % 17},{5 + n % 7},{int(n % 17 + n % 7 + n % 5 > 13)}" for n in range(120))
    table = tmp_path / "loans.csv"
    table.write_text("\n".join(["income,income per head,repaid", *rows]))
    options = ["--target", "repaid", "--penalty", 1, "--out", tmp_path / "loans.joblib"]
    result = run_command("train", table, *options)
    assert result.exit_code == 0, result.stderr
    with start_server(models=tmp_path) as server:
        page.goto(f"http://127.0.0.1:{server.port}/")
        for features, expected_field in [
            ({"income": "30", "income per head": "14"}, "income per head"),
            ({"income": "40", "income per head": "8"}, "income"),
        ]:
            fill_fields(page, **features)
            page.locator(".probability").wait_for()
            warned_inputs = page.locator(".field:has(.warning) input")
            expect(warned_inputs).to_have_count(1)
            expect(warned_inputs).to_have_attribute("name", expected_field)


def test_stale_response_is_discarded(form_page, server):
    fill_fields(form_page, pain="depressed")
    expect_prediction(form_page, server, {"pain": "depressed"})
    # The next response is fully received and then delayed, so aborting the request has no effect.
    form_page.evaluate("""() => {
        const { json } = Response.prototype;
        Response.prototype.json = async function () {
            Response.prototype.json = json;
            const body = await this.json();
            document.body.dataset.pending = "";
            await new Promise((resolve) => (window.release = resolve));
            return body;
        };
    }""")
    fill_fields(form_page, pain="alert")
    expect_no_prediction(form_page)
    form_page.locator("[data-pending]").wait_for()
    fill_fields(form_page, pain="continuous_severe")
    expect_prediction(form_page, server, {"pain": "continuous_severe"})
    form_page.evaluate("() => { release(); return new Promise((resolve) => setTimeout(resolve)); }")
    expect_prediction(form_page, server, {"pain": "continuous_severe"})


@pytest.mark.parametrize(
    ("respond", "message"),
    [
        (lambda route: route.abort(), "could not be reached"),
        (lambda route: route.fulfill(status=502, body="<h1>Bad gateway</h1>"), "status 502"),
    ],
)
def test_failed_request_clears_prediction_and_can_be_retried(form_page, server, respond, message):
    fill_fields(form_page, pain="alert")
    expect_prediction(form_page, server, {"pain": "alert"})
    form_page.route("**/explain", respond, times=1)
    fill_fields(form_page, pain="depressed")
    expect(form_page.locator(".result")).to_contain_text(message)
    expect_no_prediction(form_page)
    form_page.get_by_role("button", name="Try again").click()
    expect_prediction(form_page, server, {"pain": "depressed"})


def test_request_times_out(form_page):
    form_page.clock.install()
    pending_routes = []
    form_page.route("**/explain", lambda route: pending_routes.append(route))
    with form_page.expect_request("**/explain"):
        fill_fields(form_page, pain="alert")
    form_page.clock.fast_forward(10_000)
    expect(form_page.locator(".result")).to_contain_text("took too long")
    form_page.unroute_all(behavior="ignoreErrors")


def test_model_selection_changes_form_and_survives_reload(form_page, server):
    fill_fields(form_page, pain="alert")
    form_page.get_by_label("Model", exact=True).select_option("admission")
    fill_fields(form_page, gpa="3.9", rank="1")
    expect_prediction(form_page, server, {"gpa": 3.9, "rank": 1}, "admission")
    expect(form_page.locator(".result")).to_contain_text("applicants like this")
    expect(form_page.locator(".baseline")).to_have_text("Against the average in the data.")
    form_page.reload()
    expect(form_page.locator("h1")).to_have_text("Graduate admission")


def test_page_is_operable_by_keyboard(form_page, server):
    # Playwright starts to catch choosers a moment after the first listener, so listen early.
    form_page.on("filechooser", lambda chooser: None)
    form_page.set_viewport_size(PHONE_VIEWPORT)

    def tab_to(target, key="Tab"):
        for _ in range(40):
            form_page.keyboard.press(key)
            if target.evaluate("element => element.matches(':focus')"):
                return
        pytest.fail("40 key presses did not focus the target")

    tab_to(get_field(form_page, "pain"))
    form_page.keyboard.press("ArrowDown")
    tab_to(get_field(form_page, "pulse"))
    form_page.keyboard.type("88\n")
    expect_prediction(form_page, server, {"pain": "alert", "pulse": 88})
    tab_to(form_page.locator("[type=file]"))
    with form_page.expect_file_chooser():
        form_page.keyboard.press("Space")
    tab_to(get_field(form_page, "abdominal_fluid_protein"), "Shift+Tab")
    for _ in range(20):
        form_page.keyboard.press("Shift+Tab")
        glance = form_page.locator(".glance").bounding_box()
        assert (
            form_page.locator(".field :focus").bounding_box()["y"] >= glance["y"] + glance["height"]
        )


def test_result_stays_in_phone_viewport(form_page):
    form_page.set_viewport_size(PHONE_VIEWPORT)
    get_field(form_page, "abdominal_fluid_appearance").focus()
    fill_fields(form_page, abdominal_fluid_appearance="cloudy")
    expect(form_page.locator("h1")).not_to_be_in_viewport()
    expect(form_page.locator(".glance strong")).to_be_in_viewport(ratio=1)
    form_page.get_by_role("button", name="Details").click()
    expect(form_page.locator(".probability")).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("size", [PHONE_VIEWPORT, DESKTOP_VIEWPORT], ids=["phone", "desktop"])
def test_page_is_accessible(form_page, find_axe_violations, size, scheme):
    form_page.set_viewport_size(size)
    form_page.emulate_media(color_scheme=scheme)
    fill_fields(form_page, **FEATURES, rectal_temperature="102.2", packed_cell_volume="12")
    form_page.locator(".warnings").wait_for()
    assert find_axe_violations(form_page) == []
    assert form_page.evaluate("document.documentElement.scrollWidth") <= size["width"]
    fill_fields(form_page, pulse="888")
    form_page.locator(".field .error").wait_for()
    assert find_axe_violations(form_page) == []


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_complete_record_prints_on_one_page(form_page, server, paper):
    fields = server.get("/models/horse-colic").json()["fields"]
    features = {
        f["name"]: f["levels"][-1]["name"] if f["levels"] else f["normal"][1] for f in fields
    }
    features |= {"pulse": 250, "rectal_temperature": 43, "lactate": 1.5}
    form_page.locator("logitserve-form").evaluate(
        "(element, features) => element.findings = features", features
    )
    form_page.locator(".warnings").wait_for()
    assert len(re.findall(rb"/Type\s*/Page\b", form_page.pdf(format=paper))) == 1
    form_page.emulate_media(media="print")
    expect(form_page.locator("form")).to_be_hidden()
    expect(form_page.locator(".reasons li:visible")).to_have_count(21)
    expect(form_page.locator(".reasons li:visible").last).to_contain_text("Blood lactate: 1.5")
    expect(form_page.locator("#stamp")).to_contain_text("model horse-colic, version")
    expect(form_page.locator("#limits")).to_be_visible()


def test_wide_custom_model_renders_with_escaped_names(page, tmp_path):
    numeric_columns = [f"x{index}" for index in range(499)]
    with (tmp_path / "mine.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([HTML_MARKUP, *numeric_columns, "outcome"])
        for row in range(40):
            cells = random.Random(row).choices(range(10), k=len(numeric_columns))
            level = HTML_MARKUP if row % 2 or row % 10 == 0 else "plain"
            writer.writerow([level, *cells, "<b>yes</b>" if row % 2 else "no"])
    options = ["--target", "outcome", "--penalty", 5, "--out", tmp_path / "mine.joblib"]
    result = run_command("train", tmp_path / "mine.csv", *options)
    assert result.exit_code == 0, result.stderr
    with start_server(models=tmp_path) as server:
        page.set_viewport_size(PHONE_VIEWPORT)
        page.goto(f"http://127.0.0.1:{server.port}/")
        page.get_by_label(HTML_MARKUP).select_option(HTML_MARKUP)
        expect(page.locator(".field")).to_have_count(500)
        expect(page.locator(".reasons")).to_contain_text(f"{HTML_MARKUP}: {HTML_MARKUP}")
        expect(page.locator(".result")).to_contain_text("chance of “<b>yes</b>”")
        expect(page.locator(".missing")).to_contain_text("and 479 more")
        expect(page.locator("#quality")).to_contain_text("cases it had not seen")
        page.locator("[name=x0]").fill(HTML_MARKUP)
        expect(page.locator(".field .error")).to_contain_text(HTML_MARKUP)
        assert page.locator("img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE_VIEWPORT["width"]
