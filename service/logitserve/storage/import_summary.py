"""The result of an import. The server describes it without loading the code of the import."""

from typing import TypedDict


class ImportSummary(TypedDict):
    """The result of importing a table of `rows` cases, which belong to `subjects` subjects.

    `imported` cases were new, and `unchanged` ones were already stored. `outcomes_added` counts the
    stored subjects that got an outcome. `in_sample` counts the new cases that `version` was fitted
    to, which live metrics leave out. `timezone` is that of the times without an offset.
    """

    model: str
    version: str
    rows: int
    subjects: int
    imported: int
    unchanged: int
    outcomes_added: int
    in_sample: int
    timezone: str
    metadata_columns: list[str]
    notices: list[str]
