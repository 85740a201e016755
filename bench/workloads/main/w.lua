-- Recursion, allocation, a sieve, sorting and hashing. The argument is the number of rounds.
local function fib(n)
  if n < 2 then return n end
  return fib(n - 1) + fib(n - 2)
end

local function tree(depth)
  if depth == 0 then return {} end
  return { tree(depth - 1), tree(depth - 1) }
end

local function size(node)
  if not node[1] then return 1 end
  return 1 + size(node[1]) + size(node[2])
end

local sum = 0
for round = 1, tonumber(arg[1]) do
  sum = sum + fib(28) + size(tree(15))

  local prime = {}
  for i = 2, 500000 do prime[i] = true end
  for i = 2, 500000 do
    if prime[i] then
      sum = sum + 1
      for j = i * 2, 500000, i do prime[j] = false end
    end
  end

  local values, seed = {}, round
  for i = 1, 30000 do
    seed = (seed * 16807) % 2147483647
    values[i] = seed
  end
  table.sort(values)

  local counts = {}
  for i = 1, 30000 do
    local key = "k" .. (values[i] % 5000)
    counts[key] = (counts[key] or 0) + 1
  end
  sum = sum + (counts.k1 or 0)
end
print(sum)
