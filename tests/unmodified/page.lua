-- A mod_magnet handler with calls, a coroutine, errors and garbage in each request.
local ROWS = 200

local function rows()
    for id = 1, ROWS do
        coroutine.yield({ id = id, name = "item " .. id })
    end
end

local function validate(row)
    if row.id % 10 == 0 then
        error("refused")
    end
end

local function render_row(row)
    return string.format("<tr><td>%d</td><td>%s</td></tr>", row.id, (row.name:gsub("%s", "&nbsp;")))
end

local function render_page(number)
    local cells, refused, total = {}, 0, 0
    for row in coroutine.wrap(rows) do
        refused = refused + (pcall(validate, row) and 0 or 1)
        cells[#cells + 1] = render_row(row)
    end
    for id in table.concat(cells):gmatch("<td>(%d+)</td>") do
        total = total + tonumber(id)
    end
    return string.format("page %s: %d rows, total %d, %d refused", number, #cells, total, refused)
end

lighty.r.resp_body:set({ render_page(lighty.r.req_attr["uri.query"]) })
return 200
