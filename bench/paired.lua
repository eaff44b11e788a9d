-- Times a workload with and without a profiler, in turns inside one process. Neighbouring runs
-- share the memory layout and the machine's mood, so the median of many short pairs is steady.
-- The variable MEASURE is an expression, whose values are printed.
dofile((arg[0]:gsub("paired.lua$", "workloads.lua")))
local bench, vmtap = require "bench", require "vmtap"

-- A figure with its spread, as in lib.sh.
local function median(values)
  local edge = math.max(1, math.floor((#values + 1) / 2 - 1.29 * math.sqrt(#values)))
  table.sort(values)
  return ("%.9f:%.9f:%.9f"):format(values[(#values + 1) // 2], values[edge], values[#values + 1 - edge])
end

local function seconds(work, ...)
  local start = bench.now()
  work(...)
  return bench.now() - start
end

-- Returns the median of the profiled time over the plain, and the mean seconds of a profiled run.
local function compare(rounds, start, stop, work, ...)
  local ratios, total = {}, 0
  for round = 1, rounds do
    local times = {}
    for _, on in ipairs {round % 2 == 0, round % 2 == 1} do
      collectgarbage()
      if on then start() end
      times[on] = seconds(work, ...)
      if on then stop() end
    end
    ratios[round] = times[true] / times[false]
    total = total + times[true]
  end
  return median(ratios), total / rounds
end

-- Each round leaves a recording in the folder `rounds`.
function recorded(options, rounds, work, ...)
  local round = 0
  return compare(rounds, function()
    round = round + 1
    options.path = ("rounds/%d.rec"):format(round)
    assert(vmtap.start(options))
  end, function() assert(vmtap.stop()) end, work, ...)
end

-- Three runs to a round, in turning order: plain, sampled, and beside a thread that only keeps the
-- sampler's time. Returns as compare() does, then the third over the first, and then the second over
-- the first in the whole process's CPU time.
function beside_floor(kilohertz, rounds, work, ...)
  local sampled, floor, whole, total = {}, {}, {}, 0
  for round = 1, rounds do
    local options = {interval = kilohertz .. "kHz", path = ("rounds/%d.rec"):format(round)}
    local times, cpu = {}, {}
    for turn = round, round + 2 do
      local way = (round % 2 == 0 and turn or -turn) % 3
      collectgarbage()
      if way == 1 then assert(vmtap.start(options)) end
      if way == 2 then bench.keep_time(kilohertz) end
      local before = bench.cpu()
      times[way] = seconds(work, ...)
      cpu[way] = bench.cpu() - before
      if way == 1 then assert(vmtap.stop()) end
      if way == 2 then bench.keep_time(0) end
    end
    sampled[round], floor[round] = times[1] / times[0], times[2] / times[0]
    whole[round], total = cpu[1] / cpu[0], total + times[1]
  end
  return median(sampled), total / rounds, median(floor), median(whole)
end

-- At 10 kHz. Also returns the signals of one round.
function signalled(rounds, work, ...)
  local signals = 0
  local ratio, time = compare(rounds, function() bench.alarm(100) end,
    function() signals = signals + bench.alarm(0) end, work, ...)
  return ratio, time, signals / rounds
end

-- Under `perf record --control fifo:control,acknowledged`.
function perfed(rounds, work, ...)
  local control, acknowledged = io.open("control", "w"), io.open("acknowledged")
  local function tell(command)
    return function()
      control:write(command, "\n"):flush()
      acknowledged:read()
    end
  end
  return compare(rounds, tell "enable", tell "disable", work, ...)
end

-- The nanoseconds that a cache line takes from one CPU to another: each tick costs that at least.
function crossing()
  local times = {}
  for round = 1, 101 do times[round] = bench.rally() end
  return median(times)
end

print(assert(load("return " .. os.getenv "MEASURE"))())
