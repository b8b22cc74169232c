"""A real Chromium, and axe-core to audit what it shows."""

from importlib.resources import files

import pytest
from playwright.sync_api import sync_playwright

from tests.programs import require_program
from tests.web.proxy import start_prefix_proxy

DISABLED_CHROMIUM_FEATURES = [
    # For each context, these load two pages of the address bar and start an unused renderer.
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "SpareRendererForSitePerProcess"),
    # Playwright disables these, but Chromium reads only the last `--disable-features`.
    *("AimEnabled", "AvoidCorsURLLoaderRestartOnRedirect", "AvoidUnnecessaryBeforeUnloadCheckSync"),
    *("DestroyProfileOnBrowserClose", "HttpsFirstBalancedModeAutoEnable", "HttpsUpgrades"),
    *("LensOverlay", "MediaRouter", "NetworkTimeServiceQuerying", "OptimizationHints"),
    *("PaintHolding", "PreconnectToSearch", "SuppressFullscreenFromUnfocusedView"),
    "ThirdPartyStoragePartitioning",
]
CHROMIUM_FLAGS = [
    f"--disable-features={','.join(DISABLED_CHROMIUM_FEATURES)}",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


@pytest.fixture(scope="package")
def browser():
    """Chromium, for the consecutive tests of this package.

    Playwright's sync API runs an event loop in this thread until it exits, so with session scope
    `asyncio.run` would fail in every later test.
    """
    chromium = require_program("chromium", "chromium")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS) as browser,
    ):
        yield browser


@pytest.fixture
def page(browser):
    """A fresh page. An exception that its scripts do not catch fails the test."""
    with browser.new_context(locale="en-GB") as context:
        context.set_default_timeout(15_000)
        page = context.new_page()
        uncaught_errors = []
        page.on("pageerror", lambda error: uncaught_errors.append(error.stack or error.message))
        yield page
    assert not uncaught_errors


@pytest.fixture(params=["direct", "proxied"])
def base_url(request, server):
    if request.param == "direct":
        yield f"http://127.0.0.1:{server.port}/"
    else:
        with start_prefix_proxy(server.port) as url:
            yield url


@pytest.fixture
def form_page(page, server):
    page.goto(f"http://127.0.0.1:{server.port}/")
    page.locator("form").wait_for()
    return page


@pytest.fixture(scope="session")
def find_axe_violations():
    """A function that lists a page's serious and critical violations, in open shadow roots too."""
    source = (files("axe_playwright_python") / "axe.min.js").read_text(encoding="utf-8")

    def find_violations(page):
        # Unlike a script tag, evaluation is not subject to the page's content security policy.
        page.evaluate(f"() => {{ if (!window.axe) {{ {source}\n }} }}")
        violations = page.evaluate("axe.run({preload: false}).then(result => result.violations)")
        return [
            {
                "id": rule["id"],
                "impact": rule["impact"],
                "help": rule["help"],
                "nodes": [(node["target"], node.get("failureSummary")) for node in rule["nodes"]],
            }
            for rule in violations
            if rule["impact"] in ("serious", "critical")
        ]

    return find_violations
