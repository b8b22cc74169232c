"""The declaration of one feature. The attribute docstrings form docs/spec-reference.md."""

from collections import Counter
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints, model_validator

from logitserve.features.text import normalize_name, normalize_unit

# Squares and products of numbers up to this magnitude cannot overflow.
MAX_MAGNITUDE = 1e100


def _validate_interval(interval: tuple[float, float]) -> tuple[float, float]:
    if not -MAX_MAGNITUDE <= interval[0] <= interval[1] <= MAX_MAGNITUDE:
        raise ValueError(f"a range must be [low, high], within ±{MAX_MAGNITUDE:g}")
    return interval


def check_unique(names: list[str], kind: str) -> None:
    """Raise `ValueError` if `names` has a duplicate. The message calls a name a `kind`."""
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"the {kind} {name!r} is used twice")


Interval = Annotated[tuple[float, float], AfterValidator(_validate_interval)]


class FrozenModel(BaseModel):
    """Immutable data that rejects unknown keys, which are most often typing errors."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class Named(FrozenModel):
    """Something that input may refer to by its name or an alias."""

    name: Annotated[str, StringConstraints(min_length=1)]
    """The canonical name. Letter case and separators do not matter in input."""
    aliases: tuple[str, ...] = ()
    """Other names that input may use."""

    @property
    def spellings(self) -> tuple[str, ...]:
        return (self.name, *self.aliases)


class Unit(Named):
    """An alternative unit: `(number + offset) * factor` is in the quantity's own unit."""

    factor: float
    """The multiplier of the conversion, above 0."""
    offset: float = 0
    """The number that is added before multiplying."""
    by_size: bool = False
    """A number without a unit is in this unit if only that fits `range`."""
    kept_raw: bool = False
    """`--encoding raw` does not convert a number in this unit."""

    def to_base_unit(self, number: float) -> float:
        # Rounding makes 65 g/L exactly equal to 6.5 g/dL.
        return round((number + self.offset) * self.factor, 10)

    def from_base_unit(self, number: float) -> float:
        return round(number / self.factor - self.offset, 10)


class Quantity(Named):
    """A number with a unit and a range of possible values."""

    unit: str = ""
    """The unit. A currency symbol may precede or follow the number, and `($5)` is −5."""
    unit_aliases: tuple[str, ...] = ()
    """Other spellings of the unit."""
    other_units: tuple[Unit, ...] = ()
    """Units that are converted to `unit`."""
    range: Interval = (-MAX_MAGNITUDE, MAX_MAGNITUDE)
    """The possible values. Any other is an error, except 0, which then means missing."""

    @model_validator(mode="after")
    def _validate_units(self) -> Self:
        low, high = self.range
        for unit in self.other_units:
            if unit.factor <= 0:
                raise ValueError(f"the factor of {unit.name} must be above 0")
            overlaps = unit.from_base_unit(low) <= high and unit.from_base_unit(high) >= low
            if unit.by_size and overlaps:
                raise ValueError(
                    f"by_size cannot distinguish {unit.name} from {self.unit}: their ranges overlap"
                )
        return self

    def get_units(self) -> dict[str, Unit]:
        """Return the base unit and the alternative units, by each normalized spelling."""
        base_unit = Unit.model_construct(name=self.unit, aliases=self.unit_aliases, factor=1)
        units = (*self.other_units, base_unit)
        return {normalize_unit(name): unit for unit in units for name in unit.spellings if name}


class Band(FrozenModel):
    """The values of a measurement that map to one level."""

    level: str
    """The name of the level."""
    below: float | None = None
    """The exclusive upper bound."""
    up_to: float | None = None
    """The inclusive upper bound."""

    def __contains__(self, number: float) -> bool:
        return (self.below is None or number < self.below) and (
            self.up_to is None or number <= self.up_to
        )


class Measurement(Quantity):
    """A number that is accepted for a category. The first band that contains it applies."""

    bands: tuple[Band, ...]
    """The bands in ascending order. The last has no bound."""


class Level(Named):
    """One value of a category, or one class of the outcome."""

    label: str = ""
    """The text that the page shows."""
    codes: tuple[int, ...] = ()
    """Integers that stand for this level."""
    literals: tuple[str, ...] = ()
    """Words that match only with their exact separators."""
    ambiguous: tuple[str, ...] = ()
    """Words that are an error, whose message lists this level as a candidate."""


class UnitAmbiguity(FrozenModel):
    """A number without a unit is imputed when the field `beside` came in an alternative unit."""

    beside: str
    """The name of the other field."""
    training_only: bool = False
    """The rule applies only to training data."""


class OtherScale(FrozenModel):
    """Numbers in `range` that state no unit may be on a scale that the model does not support."""

    range: Interval
    """The numbers that are an error unless they state their unit."""
    note: str
    """The text of that error. A positional record gets a warning instead."""


class Caution(FrozenModel):
    """The warning `note`, for a category at `level`, or a number below `below` or above `above`."""

    note: str
    """The text of the warning."""
    level: str | None = None
    """The level of a category that gets the warning."""
    below: float | None = None
    """A number below this gets the warning."""
    above: float | None = None
    """A number above this gets the warning."""


class Variant(FrozenModel):
    """The ranges of a number for the records in which the category `field` has `level`.

    A value's distance beyond this `flat` range acts as that distance beyond the field's own.
    """

    field: str
    """The name of a category."""
    level: str
    """The level of that category."""
    normal: Interval | None = None
    """Replaces the `normal` range at this level."""
    flat: Interval | None = None
    """Replaces the `flat` range at this level."""


class Feature(Quantity):
    """One input of a model: a category if it has `levels`, otherwise a number.

    The unit keys, `range`, and the keys from `normal` to `sentinels` describe a number. Those from
    `levels` to `exact_levels` describe a category.
    """

    label: str = ""
    """The title on the page. Input may use it as a name, under which a category takes only
    words."""
    group: str = ""
    """The section of the form, from `about.groups`."""
    procedure: str = ""
    """What it takes to obtain the value, which `next_findings` reports."""
    unused: bool = False
    """The field is accepted, and never affects a prediction."""
    effect: Literal["lowers", "raises"] | None = None
    """Constrains how a higher number or grade changes the probability of class 1."""
    missing: tuple[str, ...] = ()
    """Additional words that mean missing, in exact letter case."""
    named_only: bool = False
    """The field has no position in a positional record, and must follow those that have one. It is
    not listed in `imputed` while it has no weight."""
    missing_indicator: bool = False
    """A missing value has its own weight."""
    required: bool = False
    """A record without the field is an error, with the code `required_field`."""
    reference: float | str | None = None
    """The value or level of a normal subject. Explanations compare each contribution with it."""
    deviation: Literal["lowers", "raises"] | None = None
    """Replaces `effect`, and constrains how leaving the `flat` range, or an ungraded category's
    `reference`, changes the probability of class 1."""
    caution: Caution | None = None
    """A warning for certain values."""

    normal: Interval | None = None
    """The normal range. The page shows it, and explanations mark other values as `abnormal`."""
    supported: Interval | None = None
    """A value outside this range is imputed, with a warning."""
    distance_from: float | None = None
    """Adds a weight for the distance from this value."""
    spline: bool = False
    """Fits a piecewise-linear curve with knots at quantiles. With `effect`, it is monotone."""
    knots: tuple[float, ...] = ()
    """Fits such a curve with these knots."""
    flat: Interval | None = None
    """Fits such a curve, which is constant in this range."""
    variants: tuple[Variant, ...] = ()
    """Other `normal` and `flat` ranges, for certain levels of a category."""
    doubt: UnitAmbiguity | None = None
    """Imputes a number whose unit is ambiguous."""
    other_scale: OtherScale | None = None
    """Rejects numbers that may be on another scale."""
    boolean: bool = False
    """The value is 0 or 1, in any spelling of a boolean, such as `yes`, `N` or `TRUE`. Other values
    follow `unknown_level`."""
    accepts_booleans: bool = False
    """`true` and `false` are read as 1 and 0, and any other number is valid too."""
    censored: bool = False
    """`<5` and `>5` are read as 5."""
    sentinels: tuple[float, ...] = ()
    """Codes such as −999, which are not quantities. Each is read as missing, unless training finds
    that it predicts the outcome and gives it a weight."""

    levels: tuple[Level, ...] = ()
    """The values of a category."""
    graded: bool = False
    """The levels are ordered, and each step has a weight."""
    word_aliases: tuple[str, ...] = ()
    """Names under which the field takes only words."""
    loose_aliases: tuple[str, ...] = ()
    """Names under which the field takes words or the `measurement`, but no number that is also a
    code with another meaning."""
    measurement: Measurement | None = None
    """A number that input may give in place of a level."""
    unknown_level: Literal["error", "missing"] = "error"
    """Whether a value that is no level is an error, or is imputed with a warning."""
    other_level: str | None = None
    """The level that any unknown value stands for. It takes precedence over `unknown_level`."""
    exact_levels: bool = False
    """Level names may differ only in case, or spell a missing token such as `n/a`. 0 does not mean
    missing."""
    blank: str | None = None
    """The value that an empty cell stands for, such as `"no"` for a tick box."""

    @model_validator(mode="after")
    def _validate_levels(self) -> Self:
        words = [
            word for level in self.levels for word in set(map(normalize_name, level.spellings))
        ]
        codes = [str(code) for level in self.levels for code in level.codes]
        names = [level.name for level in self.levels]
        check_unique((names if self.exact_levels else words) + codes, "level")
        if self.other_level is not None and self.other_level not in names:
            raise ValueError("other_level must name one of the levels")
        if self.effect and self.levels and not self.graded:
            raise ValueError("only a number or a graded category can have an effect")
        if self.loose_aliases and not self.measurement:
            raise ValueError("loose_aliases require a measurement")
        if self.measurement:
            bands = self.measurement.bands
            unknown_levels = {band.level for band in bands} - {level.name for level in self.levels}
            if not bands or MAX_MAGNITUDE not in bands[-1] or unknown_levels:
                raise ValueError("each band must name a level, and the last must have no bound")
        return self

    @model_validator(mode="after")
    def _validate_shape(self) -> Self:
        level_names = [level.name for level in self.levels]
        if self.levels and (self.has_spline or self.variants or self.sentinels):
            raise ValueError("spline, knots, flat, variants and sentinels apply only to a number")
        if self.has_spline and self.distance_from is not None:
            raise ValueError("distance_from cannot be combined with a spline")
        if self.reference is not None and not (
            self.reference in level_names if self.levels else isinstance(self.reference, float)
        ):
            raise ValueError("reference must be a number, or the name of a category's level")
        has_origin = self.reference is not None and not self.graded if self.levels else self.flat
        if self.deviation and (self.effect or not has_origin):
            raise ValueError(
                "deviation replaces effect, and requires flat, or an ungraded category's reference"
            )
        conditions = [(variant.field, variant.level) for variant in self.variants if variant.flat]
        if conditions and not self.flat:
            raise ValueError("a variant's flat range requires the field's own")
        # A variant shifts every value, so it would shift a sentinel, or an already shifted value.
        if conditions and self.sentinels:
            raise ValueError("a variant's flat range cannot be combined with sentinels")
        if len(set(conditions)) < len(conditions) or len(dict(conditions)) > 1:
            raise ValueError("variants with a flat range must name different levels of one field")
        if self.caution and self.caution.level not in ([*level_names] if level_names else [None]):
            raise ValueError(
                "a category's caution must name one of its levels, and a number's none"
            )
        return self

    @property
    def accepted_names(self) -> tuple[str, ...]:
        """Every name under which the feature is accepted."""
        measurement_names = self.measurement.spellings if self.measurement else ()
        return (*self.spellings, *self.word_aliases, *self.loose_aliases, *measurement_names)

    @property
    def has_declared_shape(self) -> bool:
        """Whether the spec says how the feature acts, so that training must not choose."""
        return bool(self.effect or self.has_spline or self.deviation) or (
            self.distance_from is not None
        )

    @property
    def has_spline(self) -> bool:
        return bool(self.spline or self.knots or self.flat)

    def get_level_index(self, name: str) -> int:
        """Return the index of the level with this canonical name."""
        return [level.name for level in self.levels].index(name)

    def decode_value(self, value: float) -> float | str:
        """Return a parsed value as responses show it: a level's name, or the number."""
        return self.levels[int(value)].name if self.levels else value

    def format_for_export(self, value: object) -> object:
        """Return a decoded value in a form that parses to the same value again."""
        if value is None and self.blank:
            return "?"
        scale = self.other_scale
        if scale and isinstance(value, float) and scale.range[0] <= value <= scale.range[1]:
            return f"{value:g}{self.unit or ''.join(self.unit_aliases[:1])}"
        return value
