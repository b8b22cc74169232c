from tests.support import run_command


def import_table(tmp_path, text):
    arguments = "cases", "import", "-", "--model", "horse-colic"
    return run_command(*arguments, input=text, state_dir=tmp_path)


def test_import_reports_counts_and_default_timezone(tmp_path):
    result = import_table(tmp_path, "subject_id,observed_at,pulse\nBella,2026-03-01 08:00,60\n")
    assert "Imported 1 of 1 cases" in result.stdout
    assert "UTC" in result.stderr


def test_invalid_row_is_named(tmp_path):
    result = import_table(tmp_path, "id,observed_at,pulse\na,2026-03-01,60\nb,01/03/2026,60\n")
    assert result.exit_code == 1
    assert "row 3" in result.stderr
    assert "--date-order dmy" in result.stderr
