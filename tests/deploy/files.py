"""The files in deploy/."""

import yaml

from tests.support import ROOT_DIRECTORY

DEPLOY_DIRECTORY = ROOT_DIRECTORY / "deploy"


def read_yaml(name):
    return yaml.safe_load((DEPLOY_DIRECTORY / name).read_text())
