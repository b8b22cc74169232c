"""The main loop of a process that decodes files under a memory limit. See `worker_process`."""

import pickle
import sys
from collections.abc import Callable
lazy import resource


def serve_requests(handler: Callable[..., object], base_bytes: int, memory_ratio: int) -> None:
    """Answer each pickled tuple of arguments with `handler`'s result or an error message.

    The command's argument is `max_bytes`, which `handler` receives last. The process exits at a
    `MemoryError`, and on Linux may allocate `base_bytes + memory_ratio * max_bytes`.
    """
    max_bytes = int(sys.argv[1])
    if sys.platform == "linux":
        memory_limit = base_bytes + memory_ratio * max_bytes
        resource.setrlimit(resource.RLIMIT_DATA, (memory_limit, memory_limit))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    while True:
        arguments = pickle.load(sys.stdin.buffer)
        try:
            response = handler(*arguments, max_bytes)
        except MemoryError:
            return
        except BaseException as error:  # a Rust panic is not an Exception
            response = str(error)
            # The readers' own limits have no error type.
            if "limit exceeded" in response or "bad_alloc" in response:
                return
        pickle.dump(response, sys.stdout.buffer)
        sys.stdout.flush()
