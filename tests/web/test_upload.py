"""Scoring a spreadsheet on the page."""

import csv

import openpyxl
import pytest
from playwright.sync_api import expect

from tests.support import MODELS_DIRECTORY
from tests.web.support import PHONE_VIEWPORT

pytestmark = [pytest.mark.browser, pytest.mark.process]


def test_csv_upload_downloads_scored_csv(page, base_url):
    page.goto(base_url)
    page.locator("form").wait_for()
    with page.expect_download() as download:
        page.locator("[type=file]").set_input_files(MODELS_DIRECTORY / "data" / "horse-colic.csv")
    assert download.value.suggested_filename == "horse-colic-scored.csv"
    rows = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
    assert len(rows) == 366
    assert 0 < float(rows[0]["probability_survived"]) < 1
    expect(page.locator("#upload")).to_contain_text("hospital_number")
    warning_row_count = sum(bool(row["warnings"]) for row in rows)
    expect(page.locator("#upload")).to_contain_text(f"{warning_row_count} rows have a warning")


def test_workbook_upload_downloads_scored_workbook(form_page, tmp_path):
    workbook = openpyxl.Workbook()
    for row in ["pulse", "pain"], [88, "depressed"]:
        workbook.active.append(row)
    workbook.save(tmp_path / "night.xlsx")
    with form_page.expect_download() as download:
        form_page.locator("[type=file]").set_input_files(tmp_path / "night.xlsx")
    download.value.save_as(tmp_path / download.value.suggested_filename)
    header, _ = openpyxl.load_workbook(tmp_path / "night-scored.xlsx").active.values
    assert "probability_survived" in header


def test_dropped_file_error_names_row_and_column(form_page):
    files = form_page.evaluate_handle("""() => {
        const transfer = new DataTransfer();
        transfer.items.add(new File(["pulse,pain\\n-4,alert\\n"], "bad.csv"));
        return transfer;
    }""")
    form_page.locator(".drop").dispatch_event("drop", {"dataTransfer": files})
    expect(form_page.locator("#upload")).to_contain_text(
        "bad.csv was not scored.Row 2, column “pulse”"
    )


def select_file(page, path):
    page.locator("[type=file]").set_input_files(path)


def resubmit_file(page):
    page.get_by_role("button", name="Score it again").press("Enter")


def test_suggested_table_options_can_be_set_on_the_page(form_page, find_axe_violations, tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["pulse"])
    workbook.active.append([40])
    sheet = workbook.create_sheet("Feb & Mar")
    for row in ["HR", "Temp"], [88, "not taken"], [60, "+"]:
        sheet.append(row)
    workbook.save(tmp_path / "night.xlsx")
    form_page.set_viewport_size(PHONE_VIEWPORT)
    select_file(form_page, tmp_path / "night.xlsx")
    form_page.get_by_label("Sheet", exact=True).fill("Feb & Mar")
    expect(form_page.locator("#upload li")).to_contain_text("“Sheet” below")
    resubmit_file(form_page)
    form_page.get_by_label("Words for not recorded").fill("not taken\n+\n")
    expect(form_page.locator("#upload")).not_to_contain_text("--")
    assert find_axe_violations(form_page) == []
    assert form_page.evaluate("document.documentElement.scrollWidth") <= PHONE_VIEWPORT["width"]
    with form_page.expect_download() as download:
        resubmit_file(form_page)
    download.value.save_as(tmp_path / "scored.xlsx")
    _, *rows = openpyxl.load_workbook(tmp_path / "scored.xlsx").active.values
    assert [row[1] for row in rows] == ["not taken", "+"]


def test_table_options_persist_until_the_file_name_changes(form_page, tmp_path):
    table = tmp_path / "night.csv"
    table.write_text("Age,Plse\n9,x\n")
    select_file(form_page, table)
    form_page.get_by_label("Columns to leave out").fill("Plse")
    resubmit_file(form_page)
    expect(form_page.locator("#upload")).to_contain_text("or age_years for a measurement")
    table.write_text("age_years,Plse\n9,x\n")
    resubmit_file(form_page)
    expect(form_page.locator("#upload")).to_contain_text("Choose it again")
    select_file(form_page, table)
    expect(form_page.locator("#upload")).to_contain_text("Scored: night-scored.csv")
    select_file(form_page, table.rename(tmp_path / "other.csv"))
    expect(form_page.locator("#upload")).to_contain_text("other.csv was not scored")
    expect(form_page.get_by_label("Columns to leave out")).to_have_value("")


def test_column_reference_opens_in_a_new_tab(form_page):
    with form_page.expect_popup() as reference:
        form_page.get_by_role("link", name="Headings and words").click()
    expect(reference.value.get_by_text("Also named").first).to_be_visible(timeout=15_000)
    expect(reference.value.locator(".models")).to_contain_text("age_years")
    expect(reference.value.get_by_text("horse-colic-record").first).to_be_in_viewport()
