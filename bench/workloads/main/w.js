// Recursion, regular expressions, allocation, sorting and JSON.
const fib = (n) => (n < 2 ? n : fib(n - 1) + fib(n - 2));
const tree = (depth) => (depth ? { l: tree(depth - 1), r: tree(depth - 1) } : null);
const size = (node) => (node ? 1 + size(node.l) + size(node.r) : 0);

const text = require("fs").readFileSync("text8.txt", "latin1");
const counts = new Map();
for (const word of text.split(/\s+/)) counts.set(word, (counts.get(word) || 0) + 1);

let sum = fib(35) + text.match(/\b([a-m]\w+er)\s+(\w+)/g).length;
for (let i = 0; i < 40; i++) sum += size(tree(15));

const ranked = [...counts].sort((a, b) => b[1] - a[1] || (a[0] < b[0] ? -1 : 1));
console.log(sum, JSON.parse(JSON.stringify(ranked)).length, ranked[0]);
