"""The case log and the keys, in a browser."""

import csv
import re
from itertools import product

import openpyxl
import pytest
from playwright.sync_api import expect

from tests.support import API_KEY, start_server
from tests.web.proxy import start_prefix_proxy
from tests.web.support import DESKTOP_VIEWPORT, HTML_MARKUP, PHONE_VIEWPORT, fill_fields

pytestmark = [pytest.mark.browser, pytest.mark.process]

SCORING_KEY = "a-key-for-scoring-only"


@pytest.fixture(scope="module")
def shared_case_server(tmp_path_factory):
    settings = {"api_key": API_KEY, "scoring_key": SCORING_KEY}
    with (
        start_server(state_dir=tmp_path_factory.mktemp("state"), **settings) as server,
        start_prefix_proxy(server.port) as server.proxy_url,
    ):
        yield server


@pytest.fixture
def case_server(shared_case_server):
    """A server that requires keys, behind a proxy, with no cases."""
    for case in shared_case_server.get("/cases?limit=1000").json()["cases"]:
        shared_case_server.delete(f"/cases/{case['id']}").raise_for_status()
    return shared_case_server


@pytest.fixture
def log_page(page, case_server):
    console_messages = []
    page.on("console", lambda message: console_messages.append(message.text))
    page.goto(case_server.proxy_url)
    submit_input(page, "Key", API_KEY)
    expect(page.locator("#log")).to_be_visible()  # a key press, unlike a click, does not wait
    page.locator("#log > summary").press("Enter")
    page.locator("#save").wait_for()
    yield page
    assert not [text for text in console_messages if "Content Security Policy" in text]


def submit_input(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Enter")


def get_button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def save_case(page, case_id):
    expect(get_button(page, "Save")).to_be_enabled()
    submit_input(page, "Your id for it", case_id)


def add_cases(server, case_count, outcome_count):
    for index in range(case_count):
        server.post("/cases", json={"id": f"c{index}", "features": {"pulse": 40 + 2 * index}})
        if index < outcome_count:
            server.put(f"/cases/c{index}/outcome", json={"outcome": index % 2})


def test_saved_case_includes_lactate(log_page):
    fill_fields(log_page, pulse="88", lactate="6.5")
    expect(log_page.locator("#save")).to_contain_text("Blood lactate: 6.5 mmol/L")
    save_case(log_page, "c1")
    expect(log_page.locator(".cases details")).to_contain_text("Blood lactate: 6.5 mmol/L")


@pytest.mark.parametrize("case_id", ["a/b", "007", HTML_MARKUP, "50% ?#é"])
def test_a_case_is_saved_corrected_exported_and_deleted_by_keyboard(log_page, case_server, case_id):
    def get_outcomes():
        return [(case["id"], case["outcome"]) for case in case_server.get("/cases").json()["cases"]]

    fill_fields(log_page, pulse="88")
    save_case(log_page, case_id)
    expect(log_page.locator("#save")).to_contain_text(f"Saved as “{case_id}”")
    expect(log_page.locator(".case-head b")).to_have_text(case_id)
    for name, outcome in ("Survived", "survived"), ("Withdraw", None), ("Died", "died"):
        get_button(log_page, name).press("Enter")
        expect(log_page.locator(".cases .done")).to_contain_text(outcome or "withdrawn")
        expect(log_page.locator(".cases button:focus")).to_have_count(1)
        assert get_outcomes() == [(case_id, outcome)]
    expect(log_page.locator("#live")).to_contain_text("Too few to judge")
    with log_page.expect_download() as download:
        get_button(log_page, "CSV").press("Enter")
    [row] = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert (row["id"], float(row["pulse"]), row["outcome"]) == (case_id, 88, "died")

    submit_input(log_page, "Find a case by its id", case_id)
    expect(log_page.locator("#outcomes")).to_contain_text("Found")
    expect(get_button(log_page, "Died")).to_have_attribute("aria-pressed", "true")
    assert log_page.locator("img").count() == 0
    get_button(log_page, "Delete").press("Enter")
    log_page.keyboard.press("Enter")  # a second press keeps the case
    expect(get_button(log_page, "Delete")).to_be_focused()
    assert get_outcomes() == [(case_id, "died")]
    for key in "Enter", "Tab", "Enter":
        log_page.keyboard.press(key)
    expect(log_page.locator("#live")).to_contain_text("No case has been saved")
    expect(log_page.locator("#save")).not_to_contain_text("Saved")
    assert get_outcomes() == []


def test_saved_case_matches_the_displayed_prediction(log_page, case_server):
    expect(get_button(log_page, "Save")).to_be_disabled()
    fill_fields(log_page, pulse="88", rectal_temperature="102.2")
    expect(log_page.locator("#save")).to_contain_text("temperature: 39.0 °C · Pulse: 88 beats/min")
    save_case(log_page, "first")
    expect(log_page.locator("#save")).to_contain_text("Saved")
    fill_fields(log_page, pulse="888")
    expect(log_page.locator("#save")).not_to_contain_text("Saved")
    expect(get_button(log_page, "Save")).to_be_disabled()
    fill_fields(log_page, pulse="60", rectal_temperature="")
    save_case(log_page, "first")
    expect(log_page.locator("#save")).to_contain_text("“first” was not saved")

    pending_routes = []
    log_page.route("**/cases", lambda route: pending_routes.append(route))
    with log_page.expect_request("**/cases"):
        save_case(log_page, "late")
    fill_fields(log_page, pulse="70")
    pending_routes[0].continue_()
    expect(log_page.locator(".case-head b")).to_have_text(["late", "first"])
    expect(log_page.locator("#save")).to_contain_text(
        "“late” was saved as it was before your last edit"
    )
    assert case_server.get("/cases/late").json()["features"] == {"pulse": 60}


def test_search_reports_unknown_and_reserved_ids(log_page, case_server):
    case_server.post("/cases", json={"id": "late", "features": {"pulse": 60}}).raise_for_status()
    for case_id in "nobody", "metrics", "x/../late":
        submit_input(log_page, "Find a case by its id", case_id)
        expect(log_page.locator("#outcomes")).to_contain_text(f"There is no case “{case_id}”")


def test_failed_save_keeps_its_error_and_can_be_retried(log_page, case_server):
    fill_fields(log_page, pulse="88")
    log_page.route("**/cases", lambda route: route.abort(), times=1)
    save_case(log_page, "lost")
    expect(log_page.locator("#save")).to_contain_text("“lost” may not have been saved")
    fill_fields(log_page, pulse="70")
    expect(log_page.locator("#save")).to_contain_text("Pulse: 70")
    expect(log_page.locator("#save")).to_contain_text("“lost” may not have been saved")
    get_button(log_page, "Save").click()
    expect(log_page.locator("#save")).to_contain_text("Saved as “lost”")
    assert case_server.get("/cases/lost").json()["features"] == {"pulse": 70}


def test_case_list_filters_by_outcome_status(log_page, case_server):
    add_cases(case_server, 2, outcome_count=1)
    get_button(log_page, "All").press("Enter")
    expect(log_page.locator(".case-head b")).to_have_text(["c1", "c0"])
    expect(log_page.locator(".cases [aria-pressed=true]")).to_have_text("Died")
    get_button(log_page, "Awaiting an outcome").press("Enter")
    expect(log_page.locator(".case-head b")).to_have_text(["c1"])


def test_the_workbook_keeps_an_id_as_text(log_page, case_server, tmp_path):
    case_server.post("/cases", json={"id": "007", "features": {"pulse": 88}})
    with log_page.expect_download() as download:
        get_button(log_page, "Excel").press("Enter")
    download.value.save_as(tmp_path / download.value.suggested_filename)
    header, row = openpyxl.load_workbook(tmp_path / "horse-colic-cases.xlsx").active.values
    assert row[header.index("id")] == "007"


def test_live_metrics_and_case_list_are_shown_and_accessible(
    log_page, case_server, find_axe_violations
):
    add_cases(case_server, 37, outcome_count=30)
    log_page.reload()
    metrics = case_server.get("/cases/metrics").json()
    low, high = metrics["intervals"]["error_rate"]
    expect(log_page.locator("#live")).to_contain_text(
        f"wrong {metrics['error_rate']:.0%} of the time (95% interval {low:.0%} to {high:.0%})"
    )
    expect(log_page.locator("#live")).to_contain_text("7 awaiting")
    expect(log_page.locator("#live")).not_to_contain_text("Too few")
    get_button(log_page, "Show more").click()
    expect(log_page.locator(".cases li")).to_have_count(7)
    get_button(log_page, "Died").first.click()
    expect(log_page.locator("#live")).to_contain_text("6 awaiting")
    get_button(log_page, "Delete").last.click()
    for size, scheme in product([PHONE_VIEWPORT, DESKTOP_VIEWPORT], ["dark", "light"]):
        log_page.set_viewport_size(size)
        log_page.emulate_media(color_scheme=scheme)
        assert find_axe_violations(log_page) == []
        assert log_page.evaluate("document.documentElement.scrollWidth") <= size["width"]


def test_each_key_grants_its_own_access_and_stays_in_session_storage(
    page, case_server, find_axe_violations
):
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    page.goto(case_server.proxy_url)
    submit_input(page, "Key", "wrong")
    expect(page.locator("#exam")).to_contain_text("not accepted")
    assert find_axe_violations(page) == []
    submit_input(page, "Key", SCORING_KEY)
    expect(get_button(page, "Forget the key")).to_be_visible()
    page.locator("#log > summary").click()
    submit_input(page, "API key", "wrong")
    expect(page.locator("#log")).to_contain_text("not accepted")
    fill_fields(page, pulse="88")
    expect(page.locator(".probability")).to_be_visible()
    submit_input(page, "API key", API_KEY)
    expect(page.locator("#save")).to_be_visible()
    page.reload()
    expect(page.locator("#save")).to_be_visible()
    assert page.context.storage_state() == {"cookies": [], "origins": []}
    get_button(page, "Forget the key").click()
    expect(page.get_by_label("Key", exact=True)).to_be_focused()
    assert page.evaluate("sessionStorage.length") == 0
    assert all(url.startswith(case_server.proxy_url) and "a-key" not in url for url in urls)


def test_case_log_without_api_key_explains_how_to_enable_it(page, server):
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    page.goto(f"http://127.0.0.1:{server.port}/")
    page.locator("form").wait_for()
    assert len([url for url in urls if re.search(r"/models$|/cases\b", url)]) == 1
    page.locator("#log > summary").click()
    expect(page.locator("#log")).to_contain_text("start the service with LOGITSERVE_API_KEY")
    expect(page.locator("#log input")).to_have_count(0)


def test_rows_name_numeric_classes_and_ask_for_a_rejected_key(page, case_server):
    body = {"id": "a1", "subject_id": "Ada", "model": "admission", "features": {"gre": 600}}
    case_server.post("/cases", json=body | {"observed_at": "2020-06-15T12:00Z"}).raise_for_status()

    def use_numeric_classes(route):
        response = route.fetch()
        text = response.text().replace('"rejected"', '"0"').replace('"not admitted"', '"0"')
        route.fulfill(response=response, body=text.replace('"admitted"', '"1"'))

    def reject_next_request(pattern):
        page.route(pattern, lambda route: route.fulfill(status=401, json={"detail": []}), times=1)

    page.goto(f"{case_server.proxy_url}?model=admission")
    submit_input(page, "Key", API_KEY)
    page.locator("#log > summary").click()
    row = page.locator(".cases li")
    expect(row).to_contain_text("Ada · 15 Jun 2020")
    reject_next_request("**/cases/a1/outcome")
    row.get_by_role("button").first.click()
    submit_input(page, "Current key", API_KEY)
    expect(row).to_contain_text("Recorded as")
    page.route("**/cases?*", use_numeric_classes)
    reject_next_request("**/cases?*")
    get_button(page, "All").click()
    submit_input(page, "Current key", API_KEY)
    expect(row.get_by_role("button")).to_contain_text([": yes", ": no"])
    expect(row.locator("summary")).to_contain_text(": yes”")
