"""Pipelining of a long table's stages, which overlap because pyarrow and numpy release the GIL."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor


def prefetch_batches[T](batches: Iterator[T]) -> Iterator[T]:
    """Yield `batches`, producing the next in a thread while the caller processes the current."""
    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(next, batches, None)
        while (batch := future.result()) is not None:
            future = executor.submit(next, batches, None)
            yield batch
