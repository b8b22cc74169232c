"""An update counts each subject once, and drops no earlier case without being told to."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest

import logitserve
from tests.support import API_KEY, create_client, run_command, use_settings

SPEC_WITH_ESSAY = """
[outcome]
name = "outcome"
classes = [{ name = "rejected" }, { name = "admitted" }]
[[fields]]
name = "essay"
"""


def create_applicants(count, seed=0, **columns):
    generator = np.random.default_rng(seed)
    essay = generator.normal(size=count).round(2)
    is_admitted = generator.logistic(size=count) < 1 + 2 * essay
    table = {
        "gre": generator.integers(300, 800, count),
        "gpa": generator.uniform(2.3, 4, count).round(3),
        "essay": essay,
        "outcome": np.where(is_admitted, "admitted", "rejected"),
    }
    return pa.table(table | columns)


@pytest.fixture(autouse=True)
def settings(tmp_path):
    settings = {"state_dir": tmp_path / "state", "api_key": API_KEY}
    with use_settings(**settings):
        yield settings


def update_admission(data=None, **options):
    return logitserve.update_model("admission", data, **options)


def get_active_version():
    return logitserve.load_model("admission").version


def get_error_code(data=None, **options):
    before = get_active_version()
    with pytest.raises(logitserve.InputValidationError) as caught:
        update_admission(data, **options)
    assert get_active_version() == before
    return caught.value.errors[0].code


def import_cases(table, settings, tmp_path):
    table = table.append_column("id", pa.array(range(len(table))))
    pyarrow.csv.write_csv(table, tmp_path / "cases.csv")
    result = run_command(
        "cases", "import", tmp_path / "cases.csv", "--model", "admission", **settings
    )
    assert result.exit_code == 0, result.output


def test_one_class_is_refused():
    assert get_error_code(create_applicants(50, outcome=["admitted"] * 50)) == "one_class"


def test_table_without_the_earlier_cases_is_refused():
    update_admission(create_applicants(300))
    assert get_error_code(create_applicants(300, seed=1)) == "cases_dropped"


def test_replace_drops_the_earlier_cases():
    update_admission(create_applicants(300))
    summary = update_admission(create_applicants(200, seed=1), replace=True)
    assert "on 200 cases" in summary.reason
    assert get_active_version() == summary.model.version != summary.previous_version


def test_repeated_table_counts_once():
    assert "on 15 cases" in update_admission(pa.concat_tables([create_applicants(15)] * 10)).reason


def test_a_few_repeated_rows_all_count():
    table = create_applicants(100)
    assert "on 110 cases" in update_admission(pa.concat_tables([table, table[:10]])).reason


def test_subject_counts_by_its_earliest_row():
    subjects = [f"s{index}" for index in range(200)]
    first = create_applicants(
        200, subject_id=subjects, observed_at=["2026-01-01T09:00+02:00"] * 200
    )
    later = create_applicants(
        200, 1, subject_id=subjects, observed_at=["2026-01-01T08:00+00:00"] * 200
    )
    both = update_admission(pa.concat_tables([later, first]), dry_run=True)
    assert both.model.version == update_admission(first, dry_run=True).model.version
    assert both.model.version != both.previous_version


def test_subject_column_is_not_reported_as_unused():
    notices, table = [], create_applicants(48, subject_id=[f"s{index % 6}" for index in range(48)])
    update_admission(table, on_notice=notices.append)
    assert notices[0] == "Unused columns: essay"


def test_rows_without_findings_are_left_out_and_counted():
    notices, empty = [], pa.table({"outcome": ["admitted"] * 40})
    table = pa.concat_tables([create_applicants(60), empty], promote_options="default")
    assert "on 60 cases" in update_admission(table, on_notice=notices.append).reason
    assert "Left out 40 rows without any finding." in notices


def test_training_rows_are_left_out(tmp_path):
    table = create_applicants(360)
    logitserve.train_model(table[:120], target="outcome").save(tmp_path / "own.joblib")
    assert "on 240 cases" in logitserve.update_model(tmp_path / "own.joblib", table).reason


def test_dry_run_installs_nothing(admission_model):
    assert (
        update_admission(create_applicants(300), dry_run=True).model.version
        != admission_model.version
    )
    assert [item["version"] for item in logitserve.list_versions("admission")] == [
        admission_model.version
    ]


def test_other_case_log_is_refused(settings, tmp_path):
    import_cases(create_applicants(200), settings, tmp_path)
    update_admission()
    (settings["state_dir"] / "cases.sqlite").unlink()
    assert get_error_code() == "other_case_store"


def test_update_from_the_export_is_retired_with_its_cases(settings, tmp_path, admission_model):
    import_cases(create_applicants(100), settings, tmp_path)
    with create_client(**settings) as client:
        (tmp_path / "export.csv").write_bytes(
            client.get("/cases?format=csv&model=admission").content
        )
        assert update_admission(tmp_path / "export.csv").model.version != admission_model.version
        for index in range(95):
            client.delete(f"/cases/{index}").raise_for_status()
    assert update_admission().model.version == admission_model.version


def test_simultaneous_updates_are_serialized():
    def try_update(seed):
        try:
            return update_admission(create_applicants(300, seed)).model.version
        except logitserve.InputValidationError as error:
            return error.errors[0].code

    with ThreadPoolExecutor() as executor:
        results = set(executor.map(try_update, [0, 1]))
    assert results == {get_active_version(), "cases_dropped"}


def test_file_name_and_counts_need_the_api_key(settings):
    update_admission(create_applicants(300), data_name="oakfield.csv")
    with create_client(**settings) as client:
        for path in "/models", "/models/admission", "/models/admission/metrics":
            assert "oakfield" in client.get(path).text
            public = client.get(path, headers={"authorization": ""})
            assert "oakfield" not in public.text
    assert public.json()["evaluations"]["cross_validation"]["confusion"] is None


@pytest.fixture
def spec_path(tmp_path):
    (tmp_path / "spec.toml").write_text(SPEC_WITH_ESSAY)
    return tmp_path / "spec.toml"


def test_added_field_is_learned_from_the_same_cases(spec_path):
    table = create_applicants(300)
    update_admission(table)
    low, high = update_admission(table, spec=spec_path).model.predict_proba(
        [{"essay": -1}, {"essay": 1}]
    )[:, 1]
    assert high > low + 0.3


def test_added_field_is_accepted_before_it_is_learned(spec_path, settings, tmp_path):
    assert "accepts essay" in update_admission(spec=spec_path).reason
    import_cases(create_applicants(200), settings, tmp_path)
    assert "learned essay" in update_admission().reason
