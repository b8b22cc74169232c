"""Cases and subjects. A subject is one episode, with several cases and one outcome."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import msgspec

from logitserve.features.spec import DEFAULT_THRESHOLD
from logitserve.model.diagnostics import WarningDetail


class StoredContribution(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """The values of a `Contribution`."""

    field: str
    value: float | str | None
    log_odds: float
    log_odds_vs_normal: float | None
    abnormal: bool | None


class StoredPrediction(msgspec.Struct, frozen=True, omit_defaults=True):
    """The JSON in the column `answer`. The cases of release 0.1.0 have only the first three keys.

    Attributes:
        classes: The class names at the time. The model may have been replaced since.
    """

    classes: tuple[str, str]
    imputed: tuple[str, ...]
    warnings: tuple[str, ...]
    warning_details: tuple[WarningDetail, ...] = ()
    threshold: float = DEFAULT_THRESHOLD
    interval: tuple[float, float] | None = None
    contributions: tuple[StoredContribution, ...] = ()


class ScoredRecord(msgspec.Struct, frozen=True):
    """A record, with the prediction that one version made for it.

    Attributes:
        probability: The probability of class 1.
        features: The parsed values by feature name, without the missing ones.
        sent: The record as the client sent it, including any value that parsing discarded.
    """

    version: str
    probability: float
    features: dict[str, float | str]
    sent: Any
    answer: StoredPrediction

    @property
    def probabilities(self) -> dict[str, float]:
        """The probability of each class, by name."""
        negative, positive = self.answer.classes
        return {negative: 1 - self.probability, positive: self.probability}

    def has_same_values(self, other: ScoredRecord) -> bool:
        """Whether `other` has the same values, in any spelling."""
        return self.sent == other.sent or (
            self.features == other.features
            and not (self.may_have_discarded_values() or other.may_have_discarded_values())
        )

    def may_have_discarded_values(self) -> bool:
        """A warning about an imputed field stands for a value that only `sent` contains."""
        details = self.answer.warning_details
        if self.answer.warnings and not details:
            return True
        return any(detail.field and detail.field not in self.features for detail in details)


class Revision(ScoredRecord, frozen=True):
    """The state of a case until `replaced_at`."""

    replaced_at: datetime


class Case(ScoredRecord, frozen=True):
    """A row of the table of cases.

    Attributes:
        outcome: The index of the subject's observed class, or None until it is known.
        revisions: The earlier states, oldest first.
        is_in_sample: Whether `version` was fitted to this record, so that it is no test of it.
    """

    id: str
    subject_id: str
    model: str
    created_at: datetime
    observed_at: datetime
    outcome: int | None = None
    outcome_at: datetime | None = None
    metadata: dict[str, Any] = {}
    revisions: tuple[Revision, ...] = ()
    is_in_sample: bool = False

    @property
    def outcome_name(self) -> str | None:
        """The name of the observed class."""
        return None if self.outcome is None else self.answer.classes[self.outcome]

    def get_state_at(self, time: datetime | None) -> ScoredRecord:
        """Return the state at `time`, or the present one if `time` is None."""
        earlier = (item for item in self.revisions if time and item.replaced_at > to_utc(time))
        return next(earlier, self)


class Subject(msgspec.Struct, frozen=True):
    """A row of the table of subjects.

    The attributes from `observed_at` on copy the first case as it stood before the outcome was
    recorded. Live metrics and updates use that case alone.

    Attributes:
        labelled_at: When an outcome was first recorded. Correcting it does not change this.
    """

    id: str
    model: str
    outcome: int | None
    labelled_at: datetime | None
    observed_at: datetime
    version: str
    probability: float
    features: dict[str, float | str]
    classes: tuple[str, str]
    is_in_sample: bool

    @property
    def outcome_name(self) -> str | None:
        """The name of the observed class."""
        return None if self.outcome is None else self.classes[self.outcome]


def create_subject(
    cases: Sequence[Case], outcome: int | None, labelled_at: datetime | None
) -> Subject:
    """Return the subject of `cases`, which are in the order in which they were stored."""
    first = min(cases, key=lambda case: to_utc(case.observed_at))
    state = first.get_state_at(labelled_at)
    return Subject(
        id=first.subject_id,
        model=first.model,
        outcome=outcome,
        labelled_at=labelled_at,
        observed_at=first.observed_at,
        version=state.version,
        probability=state.probability,
        features=state.features,
        classes=state.answer.classes,
        is_in_sample=first.is_in_sample,
    )


def create_case_id(subject_id: str, observed_at: datetime) -> str:
    """Return the id of an imported case that has none."""
    return f"{subject_id}/{format_timestamp(observed_at)}"


def to_utc(time: datetime) -> datetime:
    """Return `time` in UTC. SQLite stores UTC and returns it without a time zone."""
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def format_timestamp(time: datetime) -> str:
    """Return `time` in UTC, as ISO 8601."""
    return to_utc(time).strftime("%Y-%m-%dT%H:%M:%SZ")
