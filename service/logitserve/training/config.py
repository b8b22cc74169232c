"""The options of training."""

from dataclasses import dataclass

from logitserve.exceptions import InputValidationError
from logitserve.features.spec import ModelSpec
from logitserve.training.encodings import ENCODINGS, Encoding
from logitserve.training.solver import Solver
from logitserve.training.textbook_solvers import TEXTBOOK_SOLVERS

SOLVER_NAMES = ("newton", *TEXTBOOK_SOLVERS)
ENCODING_NAMES = tuple(ENCODINGS)

_MAX_PENALTY = _MAX_STEP = 1e12
_MAX_SEED = 2**32


@dataclass(frozen=True)
class TrainingConfig:
    """The solver, the encoding and their settings.

    Attributes:
        solver: One of `SOLVER_NAMES`. All but `newton` are textbook solvers.
        encoding: One of `ENCODING_NAMES`.
        penalty: The ridge penalty of `newton`, or None to select it by the evidence.
        step: The learning rate of a textbook solver, or None for its default.
        passes: The number of passes of a textbook solver, or None for its default.
        seed: The seed of the folds and of the record order.
        intercept: Whether a textbook solver fits an intercept.
        linear: Whether to select no splines and interactions. Declared ones are still fitted.

    Raises:
        InputValidationError: An option is out of range, or does not apply to the solver.
    """

    solver: str = "newton"
    encoding: str = "centred"
    penalty: float | None = None
    step: float | None = None
    passes: int | None = None
    seed: int = 0
    intercept: bool = True
    linear: bool = False

    def __post_init__(self) -> None:
        penalty, step, passes, seed = self.penalty, self.step, self.passes, self.seed
        self._require("solver", self.solver in SOLVER_NAMES, f"one of {', '.join(SOLVER_NAMES)}")
        self._require("encoding", self.encoding in ENCODINGS, " or ".join(ENCODING_NAMES))
        self._require("penalty", penalty is None or 0 <= penalty <= _MAX_PENALTY, "from 0 to 1e12")
        self._require("step", step is None or 0 < step <= _MAX_STEP, "above 0 and at most 1e12")
        is_valid_passes = passes is None or (isinstance(passes, int) and passes > 0)
        self._require("passes", is_valid_passes, "a positive integer")
        is_valid_seed = isinstance(seed, int) and 0 <= seed <= _MAX_SEED
        self._require("seed", is_valid_seed, f"an integer from 0 to {_MAX_SEED}")
        if self.solver in TEXTBOOK_SOLVERS:
            self._require("penalty", not penalty, "omitted unless the solver is newton")
        else:
            expected = f"omitted unless the solver is one of {', '.join(TEXTBOOK_SOLVERS)}"
            self._require("step", step is None, expected)
            self._require("passes", passes is None, expected)
            self._require("intercept", self.intercept, expected)

    @property
    def selects_shapes(self) -> bool:
        """Whether a spec's `terms.automatic` applies. It needs the default solver and penalty."""
        is_default = (self.solver, self.encoding, self.penalty) == ("newton", "centred", None)
        return is_default and not self.linear

    def get_encoding(self) -> Encoding:
        """Return the encoding that `encoding` names."""
        return ENCODINGS[self.encoding]

    def adapt_spec(self, spec: ModelSpec) -> ModelSpec:
        """Return the spec with which to parse the training data, and which the model stores."""
        if not self.selects_shapes:
            spec = spec.model_copy(
                update={"terms": spec.terms.model_copy(update={"automatic": False})}
            )
        return self.get_encoding().adapt_spec(spec)

    def create_solver(self) -> Solver:
        """Return the solver that `solver` names, with these settings."""
        if solver_type := TEXTBOOK_SOLVERS.get(self.solver):
            step, passes = self.step or solver_type.step, self.passes or solver_type.passes
            return solver_type(step, passes, self.seed, self.intercept)
        return self.get_encoding().newton_solver_type(self.penalty)

    def _require(self, name: str, is_valid: bool, expected: str) -> None:
        if not is_valid:
            message = f"{name} must be {expected}; got {getattr(self, name)!r}"
            raise InputValidationError(message, "training_option", (name,))
