"""The API reference at /docs, in a browser."""

import pytest
from playwright.sync_api import expect

from tests.support import API_KEY, start_server
from tests.web.proxy import start_prefix_proxy

pytestmark = [pytest.mark.browser, pytest.mark.process]


def send_example_request(page, path):
    """Execute the example of `POST path`, and return the response."""
    operation = page.locator(".opblock-post", has=page.locator(f'[data-path="{path}"]'))
    operation.locator(".opblock-summary-control").click()
    operation.get_by_role("button", name="Try it out").click()
    with page.expect_response(f"**{path}*") as response:
        operation.get_by_role("button", name="Execute").click()
    return response.value


def test_page_renders_offline_and_sends_a_request(page, base_url):
    external_urls, console_messages = [], []

    def block_request(route):
        external_urls.append(route.request.url)
        route.abort()

    page.route(lambda url: not url.startswith(base_url), block_request)
    page.on("console", lambda message: console_messages.append(message.text))
    page.goto(f"{base_url}docs")
    response = send_example_request(page, "/predict_proba")
    assert response.status == 200
    assert response.url.startswith(f"{base_url}predict_proba")
    expect(page.locator(".live-responses-table")).to_contain_text("probabilities")
    assert external_urls == []
    assert console_messages == []


def test_key_reveals_the_fields_of_a_closed_service_and_is_not_stored(page, tmp_path):
    settings = {"api_key": API_KEY, "scoring_key": f"not-{API_KEY}", "state_dir": tmp_path}
    with start_server(**settings) as server, start_prefix_proxy(server.port) as base_url:
        page.goto(f"{base_url}docs")
        schemas = page.locator(".models")
        schemas.get_by_text("PredictRequest", exact=True).wait_for()
        expect(schemas).not_to_contain_text("horse-colic")

        page.get_by_role("button", name="Authorize", exact=True).click()
        dialog = page.locator(".modal-ux")
        dialog.get_by_role("textbox").fill(API_KEY)
        dialog.get_by_role("button", name="Apply credentials").click()
        dialog.get_by_text("Close", exact=True).click()
        record_schema = schemas.locator("article", has_text="horse-colic-record")
        record_schema.get_by_role("button", name="Expand all").click()
        expect(schemas).to_contain_text("Pulse")
        assert send_example_request(page, "/cases").status == 201

        assert page.context.storage_state() == {"cookies": [], "origins": []}
        assert page.evaluate("sessionStorage.length") == 0
        assert API_KEY not in page.url
