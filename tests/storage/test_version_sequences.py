"""No sequence of operations changes the served model without saying so, or loses a version."""

import re
import shutil
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

import logitserve
from logitserve.model.serialization import load_model_file, save_artifact
from logitserve.server.case_payloads import create_case
from logitserve.settings import load_settings
from logitserve.storage.case_repository import create_case_repository
from logitserve.storage.registry import ModelRegistry
from tests.support import MODELS_DIRECTORY, run_command, use_settings

NAME = "admission"
RECORD = [{"gre": 600, "gpa": 3.2}]


class VersionMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.stack = ExitStack()
        directory = Path(self.stack.enter_context(tempfile.TemporaryDirectory()))
        self.settings = {"models": directory, "state_dir": directory / "state"}
        self.stack.enter_context(use_settings(**self.settings))
        self.path = Path(shutil.copy(MODELS_DIRECTORY / f"{NAME}.joblib", directory))
        self.registry = ModelRegistry(load_settings())
        self.repository = create_case_repository(load_settings())
        self.announced_version = self.registry.get_model(NAME).version
        self.probabilities, self.case_ids, self.numbers = {}, [], count()

    def teardown(self):
        self.stack.close()

    def run_and_read_version(self, *arguments):
        """A successful command names the served version last. A failed one changes nothing."""
        result = run_command(*arguments, **self.settings)
        if result.exit_code == 0:
            self.announced_version = re.findall(r"\b[0-9a-f]{12}\b", result.stdout)[-1]

    @initialize()
    def add_first_cases(self):
        self.add_cases()

    @rule()
    def add_cases(self):
        model, generator = self.registry.get_model(NAME), np.random.default_rng(next(self.numbers))
        payloads = [
            {
                "id": next(self.numbers),
                "features": {"gpa": generator.uniform(2.3, 4)},
                "outcome": int(generator.random() < 0.85),
            }
            for _ in range(40)
        ]
        self.repository.add_cases([create_case(model, payload) for payload in payloads])
        self.case_ids += [str(payload["id"]) for payload in payloads]

    @precondition(lambda self: self.case_ids)
    @rule()
    def correct_outcome(self):
        self.repository.set_case_outcome(self.case_ids[0], lambda subject: 1 - subject.outcome)

    @rule(kept_count=st.sampled_from([0, 5, 35]))
    def delete_cases(self, kept_count):
        while len(self.case_ids) > kept_count:
            self.repository.delete_case(self.case_ids.pop())

    @rule()
    def update(self):
        self.run_and_read_version("update", NAME)

    @rule()
    def roll_back(self):
        self.run_and_read_version("rollback", NAME)

    @rule(data=st.data())
    def roll_back_to_version(self, data):
        version = data.draw(st.sampled_from(list(self.probabilities)))
        self.run_and_read_version("rollback", NAME, "--to", version)
        assert self.announced_version == version

    @rule()
    def upgrade_package(self):
        old = load_model_file(self.path)
        spec = old.spec.model_copy(update={"supersedes": (old.version, *old.spec.supersedes)})
        parameters = replace(old.parameters, intercept=old.parameters.intercept + 0.01)
        artifact = replace(old.artifact, spec=spec, parameters=parameters, stored_version=None)
        save_artifact(artifact, self.path)
        if self.announced_version == old.version:  # Any other version stays in service.
            self.announced_version = load_model_file(self.path).version

    @invariant()
    def check_versions(self):
        self.registry.refresh()
        assert self.registry.get_model(NAME).version == self.announced_version
        self.probabilities.setdefault(self.announced_version, None)
        for version, expected in self.probabilities.items():
            probability = logitserve.load_model(NAME, version=version).predict_proba(RECORD)[0, 1]
            assert expected in (None, probability)
            self.probabilities[version] = probability


TestVersionSequences = VersionMachine.TestCase
TestVersionSequences.settings = settings(
    max_examples=10, stateful_step_count=15, deadline=None, derandomize=True
)
