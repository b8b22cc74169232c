import csv
import io
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from tests.support import API_KEY, create_client, get_error_types, read_shipped_records

STAY = "subject_id,observed_at,pulse,outcome\nBella,2026-03-01 08:00,60,\n"


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.database)])
def any_client(request, tmp_path):
    settings = {"api_key": API_KEY, "state_dir": tmp_path / "first"}
    if request.param == "postgresql":
        settings["database_url"] = request.getfixturevalue("postgres").create_database()
    with create_client(**settings) as client:
        yield client


@pytest.fixture
def client(tmp_path):
    with create_client(api_key=API_KEY, state_dir=tmp_path / "second") as client:
        yield client


def post_table(client, content, **parameters):
    headers = {"content-type": "application/octet-stream"}
    return client.post("/cases", content=content, params=parameters, headers=headers)


def list_cases(client):
    return client.get("/cases?limit=1000").json()["cases"]


def list_subjects(client):
    keys = "id", "subject_id", "observed_at", "created_at", "outcome", "metadata", "features"
    return [
        [
            {key: case[key] for key in keys}
            for case in client.get(f"/subjects/{subject['subject_id']}").json()["cases"]
        ]
        for subject in client.get("/subjects?limit=1000").json()["subjects"]
    ]


def create_rows(row_count):
    start = datetime(2020, 1, 1, tzinfo=UTC).replace(tzinfo=None)
    return [
        {
            "Subject ID": f"horse-{index // 3}",
            "Observed at": start + timedelta(minutes=index),
            "Pulse": 40 + index % 60,
            "Outcome": ("died", "survived")[index // 3 % 2],
            "Clinician": "Dr Ng",
        }
        for index in range(row_count)
    ]


def encode_csv(rows):
    file = io.StringIO()
    writer = csv.DictWriter(file, rows[0])
    writer.writeheader()
    writer.writerows(rows)
    return file.getvalue()


def encode_workbook(rows):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "dd/mm/yyyy hh:mm"}) as workbook:
        sheet = workbook.add_worksheet()
        for index, cells in enumerate([rows[0], *(row.values() for row in rows)]):
            sheet.write_row(index, 0, list(cells))
    return file.getvalue()


def encode_parquet(rows):
    file = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), file)
    return file.getvalue()


@pytest.mark.parametrize("encode", [encode_csv, encode_workbook, encode_parquet])
def test_dated_cases_import_in_one_request(client, encode):
    response = post_table(client, encode(create_rows(300)), timezone="Europe/Berlin")
    assert response.status_code == 201, response.text
    assert (response.json()["imported"], response.json()["subjects"]) == (300, 100)
    case = client.get("/subjects/horse-1").json()["cases"][0]
    assert (case["observed_at"], case["outcome"]) == ("2019-12-31T23:03:00Z", "survived")
    assert case["metadata"] == {"Clinician": "Dr Ng"}


def test_second_import_changes_nothing(any_client):
    table = encode_csv(create_rows(300))
    post_table(any_client, table).raise_for_status()
    expected = list_cases(any_client)
    response = post_table(any_client, table)
    assert (response.status_code, response.json()["unchanged"]) == (200, 300)
    assert list_cases(any_client) == expected


def test_50_000_rows_import(client):
    assert post_table(client, encode_csv(create_rows(50_000))).json()["imported"] == 50_000


@pytest.mark.parametrize(
    ("column", "value", "status", "code"),
    [
        ("Pulse", "fast", 422, "value_error"),
        ("Outcome", "unsure", 422, "value_error"),
        ("Outcome", "survived", 409, "outcome_differs"),
        ("Subject ID", "=1+1", 422, "case_id"),
        ("Subject ID", "", 422, "missing"),
        ("Observed at", "", 422, "missing"),
        ("Observed at", "2020-02-30", 422, "observed_at"),
        ("Observed at", "2020-01-01 03:19", 422, "duplicate_id"),
        ("Clinician", "x" * 5000, 422, "metadata"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_invalid_row_is_named_and_nothing_is_imported(client, column, value, status, code):
    rows = create_rows(300)
    rows[200][column] = value
    response = post_table(client, encode_csv(rows))
    assert get_error_types(response, status) == [code]
    assert response.json()["detail"][0]["loc"][1] == 202
    assert list_cases(client) == []


def test_conflict_with_stored_case_imports_nothing(any_client):
    post_table(any_client, STAY).raise_for_status()
    response = post_table(any_client, STAY.replace(",60,", ",61,") + "Max,2026-03-01,50,\n")
    assert get_error_types(response, 409) == ["case_differs"]
    assert len(list_cases(any_client)) == 1


def test_row_without_id_matches_stored_case_by_subject_and_time(any_client):
    case = {"id": "a", "subject_id": "Bella", "observed_at": "2026-03-01T09:00:00+01:00"}
    any_client.post("/cases", json=case | {"features": {"hr": 60}}).raise_for_status()
    summary = post_table(any_client, STAY.replace(",60,", ",60,died")).json()
    assert (summary["imported"], summary["outcomes_added"]) == (0, 1)


@pytest.mark.parametrize(
    ("header", "code"),
    [
        ("id,puls,pcv", "unknown_field"),
        ("id,observed_on,pcv", "unknown_field"),
        ("id,outcom,pcv", "unknown_field"),
        ("horse,pulse,pcv", "missing"),
    ],
)
def test_invalid_header_is_refused(client, header, code):
    assert get_error_types(post_table(client, f"{header}\na,60,45\n")) == [code]


@pytest.mark.parametrize(
    ("texts", "parameters", "expected"),
    [
        (["2026-03-01 08:00"], {}, "2026-03-01T08:00:00Z"),
        (["2026-03-01T08:00-05:00"], {"timezone": "Asia/Tokyo"}, "2026-03-01T13:00:00Z"),
        (["01.03.2026 8:00", "13.03.2026"], {}, "2026-03-01T08:00:00Z"),
        (["3/1/2026 8:00 PM", "3/13/2026"], {}, "2026-03-01T20:00:00Z"),
        (["1/3/26"], {"date_order": "dmy"}, "2026-03-01T00:00:00Z"),
        (["1 March 2026 12:05 am"], {}, "2026-03-01T00:05:00Z"),
    ],
)
def test_time_formats(client, texts, parameters, expected):
    rows = [{"id": index, "observed_at": text, "pulse": 60} for index, text in enumerate(texts)]
    post_table(client, encode_csv(rows), **parameters).raise_for_status()
    assert client.get("/cases/0").json()["observed_at"] == expected


@pytest.mark.parametrize(
    ("text", "timezone", "code"),
    [
        ("01/03/2026", "UTC", "ambiguous_date"),
        ("13/03/26", "UTC", "ambiguous_date"),
        ("2026-10-25 02:30", "Europe/Berlin", "ambiguous_time"),
        ("2026-03-29 02:30", "Europe/Berlin", "nonexistent_time"),
        ("2026-03-01", "Berlin", "timezone"),
    ],
)
def test_uncertain_time_is_refused(client, text, timezone, code):
    response = post_table(client, f"id,observed_at,pulse\na,{text},60\n", timezone=timezone)
    assert get_error_types(response) == [code]


def test_rows_sort_by_instant(client):
    post_table(
        client, STAY + "Bella,2026-03-01T09:00+02:00,70,\nBella,2026-03-01T01:00-08:00,80,\n"
    )
    assert [case["features"]["pulse"] for case in list_subjects(client)[0]] == [70, 60, 80]


def test_imported_case_can_be_revised(client):
    post_table(client, "id;temperature;pulse\na;38,5;60\n").raise_for_status()
    case = client.patch("/cases/a", json={"features": {"hr": 70}}).json()
    assert case["features"] == {"rectal_temperature": 38.5, "pulse": 70}


def test_training_rows_are_left_out_of_live_metrics(client):
    rows = [{"id": index} | row for index, row in enumerate(read_shipped_records())]
    rows.append(rows[0] | {"id": "new", "pulse": "67"})
    assert post_table(client, encode_csv(rows)).json()["in_sample"] == len(rows) - 1
    assert client.get("/cases/metrics").json()["n"] == 1


def test_table_requires_a_content_type_that_no_form_sends(client):
    response = client.post("/cases", content=STAY, headers={"content-type": "text/plain"})
    assert get_error_types(response, 415) == ["content_type"]


def test_json_case_rejects_table_options(client):
    response = client.post("/cases?timezone=UTC", json={"id": "a", "features": {}})
    assert get_error_types(response) == ["unknown_key"]


@pytest.mark.parametrize("table_format", ["csv", "xlsx"])
def test_export_imports_back_whole(any_client, client, table_format):
    post_table(any_client, encode_csv(create_rows(9))).raise_for_status()
    metadata = {"note": "=1+1", "<b>": '<b>"é",\n', "pulse": 7, "stall": {"tags": [None, ""]}}
    case = {"id": "007", "features": {"temperature": 38.25, "pain": "depressed"}}
    any_client.post("/cases", json=case | {"metadata": metadata}).raise_for_status()
    export = any_client.get(f"/cases?format={table_format}").content
    post_table(client, export).raise_for_status()
    assert list_subjects(client) == list_subjects(any_client)
    assert post_table(any_client, export).json()["imported"] == 0


def test_export_groups_cases_by_subject_and_has_no_formula(client):
    table = "id,subject_id,observed_at,pulse,note\n"
    table += "a,Bella,2026-03-02,60,=1+1\nb,Max,2026-03-01,61,<b>\nc,Bella,2026-03-01,62,\n"
    post_table(client, table).raise_for_status()
    rows = csv.DictReader(io.StringIO(client.get("/cases?format=csv").text))
    expected = [("b", '{"note":"<b>"}'), ("a", '{"note":"=1+1"}'), ("c", "")]
    assert [(row["id"], row["metadata"]) for row in rows] == expected


def test_table_without_subject_id_has_a_notice(client):
    response = post_table(client, "id,patient,pulse\n1,Bella,60\n2,Bella,70\n")
    assert "each row counts as its own subject" in " ".join(response.json()["notices"])


def test_contradictory_outcomes_in_one_table_are_reported_by_row(client):
    rows = "id,subject_id,pulse,outcome\n1,Bella,60,died\n2,Bella,70,survived\n"
    (error,) = post_table(client, rows).json()["detail"]
    assert error["msg"] == "row 3: another row gives the subject 'Bella' another outcome"
    assert list_cases(client) == []
