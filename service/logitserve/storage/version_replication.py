"""Replication of the database's versions to the state directory."""

import logging

from logitserve.storage.version_directory import VersionDirectory
from logitserve.storage.version_storage import VersionStorage

# This file marks a directory that is a complete copy of a database's versions.
MARKER_NAME = ".follows-database"

logger = logging.getLogger("logitserve")


def is_replica(directory: VersionDirectory) -> bool:
    """Whether `replicate_versions` has ever completed for `directory`."""
    return (directory.path / MARKER_NAME).exists()


def replicate_versions(database: VersionStorage, directory: VersionDirectory) -> None:
    """Give both the model files of the other, and give `directory` the histories of `database`.

    A history that only `directory` has is added to `database`, which migrates existing updates.
    """
    with directory.lock():
        local_histories, histories = directory.read_histories(), database.read_histories()
        # Files are listed after the histories and copied before them, so none is ever missing.
        local_versions = {stored[:3]: stored for stored in directory.list_versions()}
        versions = {stored[:3]: stored for stored in database.list_versions()}
        for key in local_versions.keys() - versions.keys():
            database.add_file(local_versions[key], directory.read_file(local_versions[key]))
        for key in versions.keys() - local_versions.keys():
            directory.add_file(versions[key], database.read_file(versions[key]))

        for lineage in local_histories.keys() - histories.keys():
            database.replace_history(lineage, None, local_histories[lineage])
        for lineage, history in histories.items():
            if (local_history := local_histories.get(lineage)) == history:
                continue
            if local_history and not is_replica(directory):
                logger.warning(
                    "the database's active version replaces this directory's, which stays stored",
                    extra={"model": lineage.model, "version": local_history[-1]},
                )
            directory.replace_history(lineage, local_history, history)
        if not is_replica(directory):
            (directory.path / MARKER_NAME).touch()
