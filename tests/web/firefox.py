"""A minimal Marionette client, because Playwright cannot drive Debian's Firefox ESR."""

import json
import socket
from contextlib import contextmanager

from tests.programs import require_program, start_process
from tests.support import wait_until

ENTER = "\ue007"

PREFERENCES = {
    "marionette.port": 0,
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "toolkit.telemetry.enabled": False,
}

FIND_ELEMENT_SCRIPT = """
    const [selector, text] = arguments;
    const listElements = (root) => [...root.querySelectorAll("*")].flatMap(
        (element) => [element, ...(element.shadowRoot ? listElements(element.shadowRoot) : [])]);
    return listElements(document).find((element) =>
        element.matches(selector) && element.checkVisibility()
        && element.textContent.includes(text));
"""


class MarionetteClient:
    """Sends WebDriver commands. Each message is its length in bytes, a colon, and JSON."""

    def __init__(self, stream):
        self._stream = stream
        self._read_message()  # the handshake

    def send_command(self, name, **parameters):
        payload = json.dumps([0, 1, f"WebDriver:{name}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(payload), payload))
        self._stream.flush()
        _, _, error, result = self._read_message()
        assert error is None, error
        return result

    def find_element(self, selector, text=""):
        """Wait for a visible element that contains `text`, in shadow roots too. Return its id."""

        def query_element():
            arguments = {"script": FIND_ELEMENT_SCRIPT, "args": [selector, text]}
            return self.send_command("ExecuteScript", **arguments)["value"]

        (element_id,) = wait_until(query_element).values()
        return element_id

    def send_keys(self, selector, text):
        self.send_command("ElementSendKeys", id=self.find_element(selector), text=text)

    def _read_message(self):
        length = b""
        while (byte := self._stream.read(1)).isdigit():
            length += byte
        assert length, "Firefox closed the connection"
        return json.loads(self._stream.read(int(length)))


@contextmanager
def start_firefox(profile_directory):
    """Yield the client of a headless Firefox that resolves no host names."""
    program = require_program("firefox-esr", "firefox-esr")
    lines = [f'user_pref("{name}", {json.dumps(value)});\n' for name, value in PREFERENCES.items()]
    (profile_directory / "user.js").write_text("".join(lines))
    port_file = profile_directory / "MarionetteActivePort"
    options = "--headless", "--marionette", "--no-remote", "--profile", profile_directory
    with start_process(program, *options, HOME=str(profile_directory)):
        wait_until(lambda: port_file.exists() and port_file.read_text())
        address = "127.0.0.1", int(port_file.read_text())
        with socket.create_connection(address, 60) as peer, peer.makefile("rwb") as stream:
            client = MarionetteClient(stream)
            client.send_command("NewSession")
            yield client
