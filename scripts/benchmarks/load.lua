-- The wrk script of load.py. Arguments: a file of requests, and the status that they must get.
-- The file holds whole HTTP messages, each after a line with its length, so they may be binary.

local ffi = require("ffi")
ffi.cdef([[
  typedef struct { long seconds, nanoseconds; } timespec;
  int clock_gettime(int clock, timespec *time);
  int usleep(unsigned microseconds);
]])
local MONOTONIC, timespec = 1, ffi.new("timespec")

local threads, messages, sent, expected = {}, {}, 0, nil
unexpected, start_time, end_time = 0, 0, 0 -- Global, because done() can read only a thread's globals.

local function get_time()
  ffi.C.clock_gettime(MONOTONIC, timespec)
  return tonumber(timespec.seconds) + tonumber(timespec.nanoseconds) / 1e9
end

function setup(thread)
  table.insert(threads, thread)
end

function init(args)
  local file = assert(io.open(args[1], "rb"))
  for length in file:lines() do
    table.insert(messages, file:read(tonumber(length)))
  end
  file:close()
  expected = tonumber(args[2])
end

function request()
  sent = sent + 1
  -- The first call only tries the script. By the second, wrk has connected. A busy uvloop accepts
  -- one connection a turn, and without this pause that wait would be a slow server's p99.
  if sent == 2 then
    ffi.C.usleep(100000)
    start_time = get_time()
  end
  return messages[sent % #messages + 1]
end

function response(status)
  end_time = get_time() -- The run ends at the last response, without unfinished requests.
  if status ~= expected then
    unexpected = unexpected + 1
  end
end

function done(summary, latency)
  local errors, thread = summary.errors, threads[1]
  print(string.format(
    '{"responses": %d, "seconds": %f, "p99_us": %d, "unexpected": %d, "socket_errors": %d}',
    summary.requests, thread:get("end_time") - thread:get("start_time"), latency:percentile(99),
    thread:get("unexpected"), errors.connect + errors.read + errors.write + errors.timeout
  ))
end
