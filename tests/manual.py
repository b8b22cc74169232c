"""The pages of the manual, and the examples in them."""

import re

from tests.support import ROOT_DIRECTORY

DOCUMENTED_ADDRESS = "localhost:8000"
PAGES = {
    path.name: path
    for path in [ROOT_DIRECTORY / "README.md", *sorted((ROOT_DIRECTORY / "docs").glob("*.md"))]
}
CODE_BLOCK_PATTERN = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)
# A command continues past escaped newlines and newlines inside quotes.
COMMAND_PATTERN = re.compile(r"""(?:\\.|'[^']*'|"(?:\\.|[^"\\])*"|#[^\n]*|[^\n'"\\])+""", re.S)


def read_all_code_blocks(page):
    """Return the language and the code of each fenced block of the page with this file name."""
    return CODE_BLOCK_PATTERN.findall(PAGES[page].read_text("utf-8"))


def read_code_blocks(page, language):
    return [code for name, code in read_all_code_blocks(page) if name == language]


def read_commands(page):
    """Return the page's shell commands in order, each on one line."""
    blocks = read_code_blocks(page, "sh") + read_code_blocks(page, "console")
    commands = (command for block in blocks for command in COMMAND_PATTERN.findall(block))
    return [command.replace("\\\n", " ").strip() for command in commands]
