"""The columns of a training table that are not features."""

from logitserve.features.spec import ModelSpec
from logitserve.features.text import normalize_name

_MAX_NAME_LENGTH = 200


class IgnoredNames:
    """The columns left out in training, and the outcome if the spec records its table."""

    def __init__(self, spec: ModelSpec) -> None:
        names = {*spec.table.left_out, *(spec.outcome.spellings if spec.table.columns else ())}
        feature_names = {name for feature in spec.fields for name in feature.accepted_names}
        self._names = names - feature_names
        self._normalized = set(map(normalize_name, names)) - set(map(normalize_name, feature_names))

    def __contains__(self, name: str) -> bool:
        if not self._names:
            return False
        return name in self._names or (
            len(name) <= _MAX_NAME_LENGTH and normalize_name(name) in self._normalized
        )
