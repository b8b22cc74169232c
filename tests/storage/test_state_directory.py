from pathlib import Path

import pytest

from logitserve.storage.state_directory import is_persistent_mount


@pytest.mark.parametrize(
    ("mount", "expected"),
    [
        ("/srv/vet /state rw - ext4 /dev/sda1", True),
        ("/var/lib/docker/volumes/vet/_data /state rw - ext4 /dev/sda1", True),
        (f"/var/lib/docker/volumes/{'ab' * 32}/_data /state rw - ext4 /dev/sda1", False),
        ("/pods/1/volumes/kubernetes.io~empty-dir/state /state rw - ext4 /dev/sda1", False),
        ("/ /state rw - tmpfs tmpfs", False),
        ("/srv/vet /models rw - ext4 /dev/sda1", False),
    ],
)
def test_mount_persistence(mount, expected):
    mountinfo = f"1 0 0:1 / / rw - overlay overlay rw\n2 1 8:1 {mount} rw\n"
    assert is_persistent_mount(Path("/state"), mountinfo) == expected
