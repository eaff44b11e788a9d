-- nginx's handler: compiled and interpreted code, garbage, a coroutine, a regex and a wait.
local page = {}

local function render_row(index)
  return {index, ("<li>%d: %s</li>"):format(index, ngx.md5(index))}
end

local function checksum(text)
  local sum = 0
  for _ = 1, 10 do
    for at = 1, #text do sum = (sum * 31 + text:byte(at)) % 65521 end
  end
  return sum
end

local function rows()
  for index = 1, 200 do coroutine.yield(render_row(index)) end
end

function page.serve()
  -- So that there are compiles to see whenever a tracer comes.
  if ngx.var.uri == "/1" then jit.flush() end
  local parts = {}
  for row in coroutine.wrap(rows) do parts[row[1]] = row[2] end
  ngx.sleep(0.001)
  local text = ngx.re.gsub(table.concat(parts), "<li>", "<p>", "jo")
  ngx.say("rows ", #parts, ", checksum ", checksum(text))
end

return page
