"""Run a command, then print its seconds and its peak MiB.

Linux starts a child's peak memory at its parent's, so the parent must be this small process.
"""

import os
import sys
import time

start_time = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print([time.perf_counter() - start_time, usage.ru_maxrss / 1024])
sys.exit(os.waitstatus_to_exitcode(status))
