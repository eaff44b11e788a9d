-- Services for HAProxy: one that answers, and one that only its time-out ends.
local function row(i)
  return ("%d;"):format(i * i)
end

local function page(applet)
  local rows = {}
  for i = 1, 50 do
    rows[i] = row(i)
    if i % 25 == 0 then core.yield() end
  end
  local body = "rows " .. #table.concat(rows) .. "\n"
  applet:set_status(200)
  applet:add_header("content-length", #body)
  applet:start_response()
  applet:send(body)
end

local function turn() end

local function runaway()
  while true do turn() end
end

core.register_service("page", "http", page)
core.register_action("runaway", {"http-req"}, runaway)
core.register_task(function() io.open("bound", "w"):close() end)
