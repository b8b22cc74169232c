"""The ward board and the patient flow, in a browser."""

import re
import socket
import threading
from datetime import UTC, datetime, timedelta
from itertools import product

import httpx
import pytest
import uvicorn
from fastapi import FastAPI
from fastapi.responses import HTMLResponse
from playwright.sync_api import expect

from tests.support import API_KEY, ROOT_DIRECTORY, start_server, wait_until
from tests.web.firefox import ENTER, start_firefox
from tests.web.support import DESKTOP_VIEWPORT, HTML_MARKUP, PHONE_VIEWPORT, fill_fields, get_field

pytestmark = [pytest.mark.browser, pytest.mark.process]

AXE_OPTIONS = "{preload: false, resultTypes: ['violations']}"
HORSES = ["Bella", "Comet", "Duke 2", "ward/7", "50% ?#é", HTML_MARKUP]


@pytest.fixture(scope="module")
def shared_ward_server(tmp_path_factory):
    with start_server(state_dir=tmp_path_factory.mktemp("state"), api_key=API_KEY) as server:
        yield server


@pytest.fixture
def ward_server(shared_ward_server):
    for case in shared_ward_server.get("/cases?limit=1000").json()["cases"]:
        shared_ward_server.delete(f"/cases/{case['id']}").raise_for_status()
    return shared_ward_server


@pytest.fixture
def host_url(ward_server):
    """The URL of a site that runs the two examples of docs/board.md."""
    manual = (ROOT_DIRECTORY / "docs/board.md").read_text(encoding="utf-8")
    examples = dict(re.findall(r"```(\w+)\n(.*?)```", manual, re.DOTALL))
    namespace = {}
    exec(examples["python"], namespace)
    app = FastAPI()
    app.include_router(
        namespace["create_ward_router"](
            f"http://127.0.0.1:{ward_server.port}",
            API_KEY,
            lambda request: request.cookies.get("user") == "vet",
        )
    )
    app.get("/")(lambda: HTMLResponse(examples["html"], headers={"set-cookie": "user=vet"}))
    host = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=host.run, args=([listener],))
        thread.start()
        try:
            wait_until(lambda: host.started)
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        finally:
            host.should_exit = True
            thread.join()


def add_exam(server, subject_id, hours_ago, features, **members):
    time = datetime.now(UTC) - timedelta(hours=hours_ago)
    body = {"id": f"{subject_id}-{hours_ago}", "subject_id": subject_id, "features": features}
    body |= {"observed_at": time.isoformat(), **members}
    server.post("/cases", json=body).raise_for_status()


def open_ward(page, server, query=""):
    page.goto(f"http://127.0.0.1:{server.port}/{query}#ward")
    submit_input(page, "Key for the ward", API_KEY)
    expect(page.locator(".board-head")).to_contain_text("updated")


def submit_input(page, label, text):
    page.get_by_label(label).fill(text)
    page.keyboard.press("Enter")


def press_button(page, name):
    button = page.get_by_role("button", name=name, exact=True)
    expect(button).to_be_visible()
    button.press("Enter")


def start_exam(page, name):
    submit_input(page, "Patient (", name)
    expect(page.locator("#patient-status")).to_be_focused()


def save_exam(page, name, **features):
    fill_fields(page, **features)
    press_button(page, "Save the exam")
    expect(page.locator("#patient-status")).to_contain_text(f"Saved the exam of “{name}”")


def test_six_horses_from_admission_to_discharge(page, ward_server, find_axe_violations):
    """Three horses pass every step at each viewport size."""
    viewports = [PHONE_VIEWPORT, DESKTOP_VIEWPORT]

    def iter_horses():
        for index, name in enumerate(HORSES):
            page.set_viewport_size(viewports[index // 3])
            yield name

    def check_accessibility():
        assert find_axe_violations(page) == []
        for viewport, theme in product(viewports, ["light", "dark"]):
            page.set_viewport_size(viewport)
            page.emulate_media(color_scheme=theme)
            # The fixture omits minor and moderate violations.
            audit_script = f"axe.run('#ward, #patient, #patient-exam', {AXE_OPTIONS})"
            assert page.evaluate(f"{audit_script}.then(r => r.violations.map(v => v.id))") == []
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    open_ward(page, ward_server)
    for name in iter_horses():
        start_exam(page, name)
        save_exam(page, name, pulse="88", packed_cell_volume="55")
    for name in iter_horses():
        start_exam(page, name)
        expect(page.locator("#patient-status")).to_contain_text("Pulse: 88")
        expect(get_field(page, "packed_cell_volume")).to_have_value("")
        if name == HORSES[-1]:
            check_accessibility()
        save_exam(page, name, pulse="48")
    expect(page.locator(".cards .trend")).to_contain_text(["Up from"] * 6)
    expect(page.locator(".model-note")).to_contain_text("fitted to admission exams")
    for name in iter_horses():
        press_button(page, name)
        expect(page.locator(".stay h2")).to_be_focused()
        submit_input(page, "Result (mmol/L)", "4.5")
        expect(page.get_by_role("img", name="Blood lactate: 4.5")).to_be_visible()
        page.get_by_label("Outcome", exact=True).press("ArrowDown")
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        expect(page.locator(".stay")).to_contain_text("Outcome: “survived”")
        if name == HORSES[-1]:
            check_accessibility()
            assert page.locator("img").count() == 0
        press_button(page, "Back to the ward")
    expect(page.locator(".cards li")).to_have_count(0)
    subjects = ward_server.get("/subjects").json()["subjects"]
    assert {
        item["subject_id"]: (item["outcome"], item["case_count"], item["latest_case"]["features"])
        for item in subjects
    } == dict.fromkeys(HORSES, ("survived", 2, {"pulse": 48, "lactate": 4.5}))


def test_admission_to_discharge_in_firefox(ward_server, tmp_path):
    add_exam(ward_server, "Bella", 4, {"pulse": 88})
    with start_firefox(tmp_path) as firefox:
        firefox.send_command("Navigate", url=f"http://127.0.0.1:{ward_server.port}/#ward")
        firefox.send_keys("#ward input[type=password]", API_KEY + ENTER)
        firefox.find_element(".cards li", "Pulse: 88")
        for name in "Comet", "Bella":
            firefox.send_keys("#patient input", name + ENTER)
            firefox.find_element("#patient-exam", f"Exam of “{name}”")
            firefox.send_keys("[name=pulse]", "48")
            firefox.send_keys("#patient-exam button", ENTER)
            firefox.find_element("#patient-status", f"Saved the exam of “{name}”")
        firefox.find_element(".trend", "Up from")
        firefox.send_keys(".cards button", ENTER)
        firefox.send_keys("#late-value", "4.5" + ENTER)
        firefox.find_element(".exams", "Blood lactate: 4.5")
        firefox.send_keys("select#outcome", "S")
        firefox.send_keys("form:has(select#outcome) button", ENTER)
        firefox.find_element(".stay", "Outcome: “survived”")
    subject = ward_server.get("/subjects/Bella").json()
    assert subject["outcome"] == "survived"
    assert subject["cases"][-1]["features"] == {"pulse": 48, "lactate": 4.5}


def test_trend_ignores_an_exam_without_an_estimate(page, ward_server):
    for hours_ago, features in (3, {"pulse": 90}), (2, {"lactate": 5}), (1, {"pulse": 90}):
        add_exam(ward_server, "Bella", hours_ago, features)
    open_ward(page, ward_server)
    expect(page.locator(".trend")).to_have_text("Unchanged")
    expect(page.locator(".sparkline circle")).to_have_count(2)


def test_refresh_keeps_focus_and_input_and_reports_failure(page, ward_server):
    add_exam(ward_server, "Comet", 3, {"pulse": 80})
    page.clock.install()
    open_ward(page, ward_server)
    expect(page.locator(".cards li")).to_contain_text(re.compile("3 h 0 min ago.*Pulse: 80"))
    page.get_by_role("button", name="Comet").focus()
    add_exam(ward_server, "Bella", 1, {"lactate": 5})
    page.clock.fast_forward(30_000)
    expect(page.locator(".cards li")).to_contain_text(["No estimate", "Comet"])
    page.keyboard.press("Enter")
    page.get_by_label("Result (mmol/L)").fill("4.")
    add_exam(ward_server, "Comet", 9, {"pulse": 60}, metadata={"vet": "<b>", "note": "=1+1"})
    page.clock.fast_forward(30_000)
    expect(page.locator(".exams li")).to_contain_text(["vet: <b> · note: =1+1", "Pulse: 80"])
    expect(page.locator(".stay .comparison")).to_contain_text("80 beats/min ▲ up")
    expect(page.locator("#late-value:focus")).to_have_value("4.")
    page.route("**/subjects?*", lambda route: route.abort())
    page.clock.fast_forward(30_000)
    expect(page.locator("#ward").get_by_role("alert")).to_contain_text("Out of date")


def test_findings_are_not_moved_to_another_patient_without_confirmation(page, ward_server):
    add_exam(ward_server, "Duke", 1, {"pulse": 80}, outcome="died")
    open_ward(page, ward_server)
    start_exam(page, "Bella")
    fill_fields(page, pulse="888")
    press_button(page, "Save the exam")
    expect(page.locator("#patient-exam")).to_contain_text("was not saved")
    start_exam(page, "Comet")
    expect(page.locator("#patient-exam")).to_be_hidden()
    press_button(page, "No, clear the form")
    expect(get_field(page, "pulse")).to_have_value("")
    start_exam(page, "Duke")
    press_button(page, "Open the stay")
    expect(page.locator(".stay")).to_contain_text("Outcome: “died”")
    page.locator("#forget").click()
    expect(page.get_by_label("Key for the ward")).to_be_visible()
    expect(page.locator("logitserve-board, #patient")).to_have_count(0)


def test_another_model_charts_its_numeric_fields_and_prints_the_stay_alone(page, ward_server):
    add_exam(ward_server, "A1", 1, {"gre": 600, "gpa": 3.1, "rank": 2}, model="admission")
    open_ward(page, ward_server, "?model=admission")
    press_button(page, "A1")
    expect(page.locator("figcaption")).to_contain_text(
        ["admitted", "GRE", re.compile("gpa|grade", re.IGNORECASE)]
    )
    page.evaluate("() => { window.print = () => { window.isPrinted = true; }; }")
    press_button(page, "Print the stay")
    wait_until(lambda: page.evaluate("window.isPrinted"))
    page.emulate_media(media="print")
    expect(page.locator("#logitserve-printout .exams")).to_be_visible()
    expect(page.locator("main")).to_be_hidden()
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    expect(page.locator("main")).to_be_visible()


def test_embedded_board_never_receives_the_key(page, ward_server, host_url):
    add_exam(ward_server, "50% ?#é", 1, {"pulse": 80})
    requests = []
    page.on("requestfinished", lambda request: requests.append(request))
    page.goto(host_url)
    press_button(page, "50% ?#é")
    expect(page.locator(".exams")).to_contain_text("Pulse: 80")
    expect(page.locator("form")).to_have_count(0)
    for request in list(requests):
        response = request.response()
        assert request.url.startswith(host_url)
        assert API_KEY not in f"{request.all_headers()}{response.all_headers()}{response.text()}"
    with httpx.Client(base_url=host_url, cookies={"user": "vet"}) as client:
        for path in "cases", "static/%2e%2e/cases":
            assert client.get(f"ward/{path}").status_code == 404
        assert client.delete("ward/subjects/Bella").status_code == 405
    page.context.clear_cookies()
    page.locator("logitserve-board").evaluate("board => board.refresh()")
    expect(page.get_by_role("alert")).to_contain_text("Access was refused")
    expect(page.locator(".cards li, .stay")).to_have_count(0)
