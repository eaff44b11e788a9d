-- A request handler that grows. See ../investigations.md.
local json = require "dkjson"
local vmtap = require "vmtap"

local pages = {}

local function render(item)
  return string.format("<ul>%s</ul>", string.rep("<li>" .. item .. "</li>", 40))
end

local function cached(url, item)
  pages[url] = pages[url] or render(item)
  return pages[url]
end

local function handle(body)
  local request = json.decode(body)
  return json.encode {status = 200, page = cached(request.url, request.item)}
end

local function serve(first, last)
  for id = first, last do
    handle(string.format('{"url": "/item/%d?visit=%d", "item": %d}', id % 50, id, id % 50))
  end
end

serve(1, 1000)
vmtap.mark("warm")
serve(1001, 11000)
vmtap.mark("done")
serve(11001, 21000)
