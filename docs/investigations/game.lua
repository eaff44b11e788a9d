-- An event loop that stutters. See ../investigations.md.
local json = require "dkjson"
local vmtap = require "vmtap"

local queue, world = {}, {}
for id = 1, 5000 do
  world[id] = {x = id, y = 0, speed = id % 7}
end

local function post(name, job, argument)
  table.insert(queue, {vmtap.schedule(name), job, argument})
end

local function move(entity)
  entity.y = (entity.y + entity.speed) % 600
end

local function save()
  local file <close> = io.tmpfile()
  file:write(json.encode(world))
end

local function score(points)
  if points % 100 == 0 then post("checkpoint", save) end
end

local function frame(number)
  for _, entity in ipairs(world) do move(entity) end
  post("score", score, number)
  if number < 350 then post("frame", frame, number + 1) end
end

post("frame", frame, 1)
while #queue > 0 do
  vmtap.run(table.unpack(table.remove(queue, 1)))
end
