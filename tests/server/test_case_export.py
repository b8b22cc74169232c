import csv
import io
from datetime import UTC, datetime

from msgspec.structs import asdict

from logitserve.server.case_export import export_cases
from logitserve.storage.case import Case
from logitserve.storage.case_scoring import score_case_record
from logitserve.tables.reader import open_table


def create_case(model, case_id="a", **attributes):
    now = datetime.now(UTC)
    values = asdict(score_case_record(model, {"pulse": 60})) | attributes
    return Case(
        **values, id=case_id, subject_id="Bella", model=model.name, created_at=now, observed_at=now
    )


def test_renamed_field_is_exported_under_its_present_name(colic_model):
    export = export_cases([create_case(colic_model, features={"hr": 60.0})], colic_model, "csv")
    assert next(csv.DictReader(io.StringIO(export.decode())))["pulse"] == "60"


def test_cases_of_a_subject_are_one_group_in_training(colic_model):
    cases = [create_case(colic_model, case_id, outcome=1) for case_id in "ab"]
    export = export_cases(cases, colic_model, "csv")
    assert open_table(export, colic_model.spec).read_dataset()[0].groups.tolist() == [0, 0]
