"""Hashing, sorting, regular expressions and recursion."""

import re


def fib(n: int) -> int:
    return n if n < 2 else fib(n - 1) + fib(n - 2)


with open("text8.txt") as file:
    text = file.read()
counts: dict[str, int] = {}
for word in text.split():
    counts[word] = counts.get(word, 0) + 1
top = sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:3]
print(top, len(re.findall(r"\b([a-m]\w+er)\s+(\w+)", text)), fib(32))
