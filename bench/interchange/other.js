// Not used for training: prototypes, closures, arrays, exceptions and regular expressions.
function Body(x, y) { this.x = x; this.y = y; }
Body.prototype.pull = function (other) {
    var dx = other.x - this.x, dy = other.y - this.y, far = Math.sqrt(dx * dx + dy * dy) + 1;
    this.x += dx / far / 100;
    this.y += dy / far / 100;
};
function queens(n, placed) {
    var found = placed.length === n ? 1 : 0;
    for (var column = 0; column < n && placed.length < n; column++) {
        var free = placed.every(function (other, row) {
            return other !== column && Math.abs(other - column) !== placed.length - row;
        });
        if (free)
            found += queens(n, placed.concat(column));
    }
    return found;
}

var bodies = [], text = "", caught = 0, i, j;
for (i = 0; i < 400; i++)
    bodies.push(new Body(i % 17, i % 23));
for (i = 0; i < 400; i++)
    for (j = 0; j < 400; j++)
        bodies[i].pull(bodies[j]);
for (i = 0; i < 20000; i++) {
    text = (text + " item" + i).slice(-60).replace(/m(\d)/g, "n$1");
    try {
        if (i % 7 === 0)
            throw new RangeError(text);
    } catch (error) {
        caught += error.message.length;
    }
}
[queens(8, []), bodies[7].x.toFixed(4), caught].join(" ");
