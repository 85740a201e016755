// Calls, objects, strings, sorting and JSON.
function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
function tree(depth) { return depth ? {left: tree(depth - 1), right: tree(depth - 1)} : null; }
function size(node) { return node ? 1 + size(node.left) + size(node.right) : 0; }

var sum = fib(27), counts = {}, seed = 1, i;
for (i = 0; i < 10; i++)
    sum += size(tree(13));
for (i = 0; i < 150000; i++) {
    seed = seed * 16807 % 2147483647;
    var word = (seed % 5000).toString(36);
    counts[word] = (counts[word] || 0) + 1;
}
var rows = Object.keys(counts).map(function (word) { return [word, counts[word]]; });
rows.sort(function (a, b) { return b[1] - a[1] || (a[0] < b[0] ? -1 : 1); });
sum + JSON.parse(JSON.stringify(rows)).length + " " + rows[0];
