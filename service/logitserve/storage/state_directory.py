"""The state directory, which holds the SQLite case log and the updates of models."""

import re
from pathlib import Path

from logitserve.exceptions import StorageUnavailableError
from logitserve.settings import Settings

SQLITE_FILE_NAME = "cases.sqlite"

# In a line of /proc/self/mountinfo: memory, Docker's anonymous volumes, Kubernetes' emptyDir.
_EPHEMERAL_MOUNT = re.compile(r" - (tmpfs|ramfs) |/[0-9a-f]{64}/_data |kubernetes\.io~empty-dir")


def create_state_directory(settings: Settings, advice: str = "") -> Path:
    """Create and return the state directory.

    Raises:
        StorageUnavailableError: It would be deleted with the container. `advice` ends the message.
    """
    directory = settings.state_dir
    if settings.in_container:
        mountinfo = Path("/proc/self/mountinfo").read_text()
        if not is_persistent_mount(directory.resolve(), mountinfo):
            raise StorageUnavailableError(
                f"{directory} would be deleted with this container. Mount a named volume or a "
                f"host directory there (-v logitserve:{directory}){advice}",
                "state_not_mounted",
            )
    directory.mkdir(0o700, parents=True, exist_ok=True)
    return directory


def has_case_log(settings: Settings) -> bool:
    """Whether a database is configured, or the state directory has one."""
    return bool(settings.database_url) or (settings.state_dir / SQLITE_FILE_NAME).exists()


def is_persistent_mount(directory: Path, mountinfo: str) -> bool:
    """Whether `directory` outlives its container, given the text of /proc/self/mountinfo."""
    mounts = {Path(line.split()[4].replace(r"\040", " ")): line for line in mountinfo.splitlines()}
    root = Path("/")
    mount_point = next((path for path in (directory, *directory.parents) if path in mounts), root)
    return mount_point != root and not _EPHEMERAL_MOUNT.search(mounts[mount_point])
