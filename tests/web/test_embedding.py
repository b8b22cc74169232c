import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from tests.support import ROOT_DIRECTORY, post_prediction, start_server
from tests.web.proxy import start_prefix_proxy

pytestmark = [pytest.mark.browser, pytest.mark.process]

DOCUMENTED_HTML = re.search(
    r"```html\n(.*?)```", (ROOT_DIRECTORY / "docs/page.md").read_text("utf-8"), re.S
)[1]
SCRIPT_TAG = DOCUMENTED_HTML.splitlines()[0]
EVENT_RECORDER = """<script>
    const events = [];
    addEventListener("logitserve-result", (event) => events.push(event.detail));
</script>"""


class HostPageHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("content-type", "text/html; charset=utf-8")
        self.end_headers()
        self.wfile.write(
            f"<!doctype html><html lang=en><title>A</title>{self.server.html}".encode()
        )

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def host_site():
    """An HTTP server for the embedding page, on another origin."""
    with ThreadingHTTPServer(("127.0.0.1", 0), HostPageHandler) as host_site:
        host_site.origin = f"http://127.0.0.1:{host_site.server_port}"
        thread = threading.Thread(target=host_site.serve_forever, args=(0.02,))
        thread.start()
        yield host_site
        host_site.shutdown()
        thread.join()


@pytest.fixture(scope="module")
def cors_server(host_site):
    with start_server(cors_origins=host_site.origin) as cors_server:
        yield cors_server


@pytest.fixture
def embed_html(page, host_site, cors_server):
    def embed_html(html, base_url=f"http://127.0.0.1:{cors_server.port}/"):
        host_site.html = html.replace("http://localhost:8000/", base_url)
        page.goto(host_site.origin)
        return page.locator("logitserve-form")

    return embed_html


def get_survival_probability(cors_server, features):
    return post_prediction(cors_server, features)["probabilities"]["survived"]


def check_example(page, cors_server):
    features = {"pulse": 88, "pain": "depressed"}
    expect(page.locator("#survival")).to_have_text(
        f"{get_survival_probability(cors_server, features):.2f}"
    )
    expect(page.get_by_label("Pulse (beats/min)")).to_have_value("88")
    page.get_by_label("Pulse (beats/min)").fill("888")
    expect(page.locator(".field .error")).to_be_visible()
    expect(page.locator("#survival")).to_have_text("no estimate")
    page.get_by_label("Pulse (beats/min)").fill("40")
    features["pulse"] = 40
    expect(page.locator("#survival")).to_have_text(
        f"{get_survival_probability(cors_server, features):.2f}"
    )


def test_the_documented_example_works(page, embed_html, cors_server, find_axe_violations):
    embed_html(DOCUMENTED_HTML)
    check_example(page, cors_server)
    assert find_axe_violations(page) == []


def test_the_documented_example_works_behind_a_proxy(page, embed_html, cors_server):
    with start_prefix_proxy(cors_server.port) as base_url:
        embed_html(DOCUMENTED_HTML, base_url)
        check_example(page, cors_server)


def test_disallowed_origin_shows_cors_advice(embed_html, server, host_site):
    element = embed_html(DOCUMENTED_HTML, f"http://127.0.0.1:{server.port}/")
    expect(element.get_by_role("alert")).to_contain_text(
        f"LOGITSERVE_CORS_ORIGINS does not name {host_site.origin}"
    )


def test_result_only_element_follows_findings_property(page, embed_html, cors_server):
    early_script = "<script>document.querySelector('logitserve-form').findings = {hr: 88}</script>"
    element = embed_html(
        f"{SCRIPT_TAG}{EVENT_RECORDER}<logitserve-form result-only></logitserve-form>{early_script}"
    )
    expect(element.locator(".probability")).to_have_text(
        f"{get_survival_probability(cors_server, {'hr': 88}):.0%}"
    )
    expect(element.locator("form")).to_have_count(0)
    assert page.evaluate("events.splice(0)") == [
        {"findings": {"hr": 88}, "reply": None},
        {"findings": {"hr": 88}, "reply": post_prediction(cors_server, {"hr": 88}, "/explain")},
    ]
    element.evaluate("element => element.findings = {plse: 88}")
    expect(element.locator(".result")).to_contain_text("did you mean pulse?")
    assert page.evaluate("events") == [{"findings": {"plse": 88}, "reply": None}]


def test_host_feature_names_are_preserved_after_an_edit(page, embed_html):
    element = embed_html(f"{SCRIPT_TAG}<logitserve-form></logitserve-form>")
    features = {"age_years": 9, "reflux_litres": 0, "Temp [F]": 102.2}
    element.evaluate("(element, features) => element.findings = features", features)
    page.get_by_label("Pain").select_option("alert")
    for text in "Six months or older", "None", "39.0 °C":
        expect(element.get_by_text(f"Read as {text}")).to_be_visible()
    assert element.evaluate("element => element.findings") == features | {"pain": "alert"}
    page.get_by_label("Age", exact=True).select_option("young")
    expect(element.locator(".reasons")).to_contain_text("Foal under six months")


def test_host_can_assign_event_findings_to_the_element(page, embed_html):
    echo = "addEventListener('logitserve-result', (e) => e.target.findings = e.detail.findings)"
    element = embed_html(f"{SCRIPT_TAG}<logitserve-form></logitserve-form><script>{echo}</script>")
    page.get_by_label("Pulse (beats/min)").press_sequentially("88 bpm")
    expect(element.locator(".reasons")).to_contain_text("88 beats/min")


def test_key_is_sent_with_every_request(page, embed_html):
    requests = []
    page.on(
        "request", lambda request: request.resource_type == "fetch" and requests.append(request)
    )
    element = embed_html(
        f"""{SCRIPT_TAG}<logitserve-form key=k findings='{{"hr": 88}}'></logitserve-form>"""
    )
    element.locator(".probability").wait_for()
    assert {request.headers.get("authorization") for request in requests} == {"Bearer k"}


def test_styles_are_isolated_in_both_directions(page, embed_html):
    get_styles_script = """element => {
        const { color, fontSize, fontFamily, letterSpacing, textTransform, margin } =
            getComputedStyle(element);
        return [color, fontSize, fontFamily, letterSpacing, textTransform, margin];
    }"""
    conflicting_css = """<style>
        html { font-size: 40px }
        * { color: red !important; font-family: serif; letter-spacing: 3px; --ink: red }
        p, label { text-transform: uppercase; margin: 30px }
    </style>"""
    embed_html("<p id=own class=error>The host's</p>")
    host_styles = page.locator("#own").evaluate(get_styles_script)
    label = (
        embed_html(f"<p id=own class=error>The host's</p>{DOCUMENTED_HTML}").locator("label").first
    )
    label_styles = label.evaluate(get_styles_script)
    assert page.locator("#own").evaluate(get_styles_script) == host_styles
    embed_html(conflicting_css + DOCUMENTED_HTML)
    assert label.evaluate(get_styles_script) == label_styles
