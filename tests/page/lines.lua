local function heavy(count)
  local sum = 0
  for number = 1, count do
    sum = sum + #tostring(number) -- <b>stays text</b>
  end
  return sum
end

local function recurse(depth)
  if depth == 0 then return heavy(2000) end
  local sum = recurse(depth - 1)
  return sum
end

repeat
  recurse(3)
until os.clock() > 0.3
