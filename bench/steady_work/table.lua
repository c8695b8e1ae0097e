-- Looks up strings in a table. Lua seeds their hashes from the clock.
local fields = {}
for n = 1, 60 do
  fields["field" .. n] = n
end
local sum = 0
for _ = 1, 5000 do
  for name in pairs(fields) do
    sum = sum + fields[name]
  end
end
print(sum)
