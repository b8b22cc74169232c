"""The comparison of expected and observed outcomes, in a browser."""

from itertools import product

import pytest
from playwright.sync_api import expect

from tests.support import API_KEY, start_server
from tests.web.support import DESKTOP_VIEWPORT, PHONE_VIEWPORT

pytestmark = [pytest.mark.browser, pytest.mark.process]


@pytest.fixture(scope="module")
def clinic_server(tmp_path_factory):
    """A server with 60 horses that have high pulses, of which 50 survived."""
    with start_server(state_dir=tmp_path_factory.mktemp("state"), api_key=API_KEY) as server:
        for index in range(60):
            features = {"pulse": 90 + index % 20, "packed_cell_volume": 50 + index % 7}
            observed_at = f"2025-{1 + index // 10:02}-{1 + index % 10:02}T12:00:00Z"
            case = {"id": f"c{index}", "features": features, "observed_at": observed_at}
            server.post("/cases", json=case).raise_for_status()
            outcome = {"outcome": "survived" if index % 6 else "died"}
            server.put(f"/cases/c{index}/outcome", json=outcome).raise_for_status()
        yield server


def test_miscalibration_drift_and_periods_are_shown(page, clinic_server, find_axe_violations):
    page.goto(f"http://127.0.0.1:{clinic_server.port}/")
    page.locator("#log > summary").click()
    page.locator("#log input[type=password]").fill(API_KEY)
    page.keyboard.press("Enter")
    live = page.locator("#live")
    predicted_rate = clinic_server.get("/cases/metrics").json()["predicted_rate"]
    expect(live).to_contain_text(
        f"Of your last 60 horses 83% survived; the model expected {predicted_rate:.0%}."
    )
    expect(live).to_contain_text("logitserve update --dry-run")
    expect(live.locator(".drift")).to_contain_text("Pulse: your values differ")
    expect(live.locator(".drift")).to_contain_text("not recorded for 100% of your horses")
    expect(live.get_by_role("img", name="After 60 horses")).to_be_visible()
    expect(live.locator(".periods tbody tr")).to_have_count(2)
    live.get_by_label("Compare by").select_option("month")
    expect(live.locator(".periods tbody tr")).to_have_count(6)
    for size, scheme in product([DESKTOP_VIEWPORT, PHONE_VIEWPORT], ["dark", "light"]):
        page.set_viewport_size(size)
        page.emulate_media(color_scheme=scheme)
        assert find_axe_violations(page) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]


@pytest.mark.parametrize(
    ("evaluation_name", "expected"),
    [("cross_validation", "Tested on horses it had not seen"), ("import_data", "imported with it")],
)
def test_quality_is_shown_without_outcome_counts(page, clinic_server, evaluation_name, expected):
    metrics = clinic_server.get("/models/horse-colic/metrics").json()
    evaluation = metrics["evaluations"]["cross_validation"] | {"confusion": None, "calibration": []}
    metrics |= {
        "evaluations": {evaluation_name: evaluation},
        "error_rate_evaluation": evaluation_name,
    }
    page.route("**/models/horse-colic/metrics", lambda route: route.fulfill(json=metrics))
    page.goto(f"http://127.0.0.1:{clinic_server.port}/")
    expect(page.locator(".error-rate")).to_contain_text(expected)
    expect(page.locator("th", has_text="It said")).to_have_count(0)
