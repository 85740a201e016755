// What all charts share. Strings from the trace reach the page only through .text() and
// fillText(), never as markup.
'use strict';

const trace = JSON.parse(document.getElementById('trace').textContent);
const ROW_HEIGHT = 17;
const CHARACTER_WIDTH = 6.4;

const exact = d3.format(',d');
const short = (value) => d3.format('.3~s')(value);
const share = (value) => d3.format('.2%')(trace.total ? value / trace.total : 0);
const duration = (nanoseconds) => d3.format('.4~s')(nanoseconds / 1e9) + 's';
const nameOf = (id) => trace.functions[id].name;
const moduleOf = (id) => trace.functions[id].module;

// Long arrays travel flat to keep the page small.
function records(flat, fields) {
  return d3.range(0, flat.length, fields.length).map((at) =>
    Object.fromEntries(fields.map((field, i) => [field, flat[at + i]])));
}

// One hue per module and one shade per function, the same in every chart.
const modulesByCost = d3.nest().key((row) => moduleOf(row.id)).rollup((rows) => d3.sum(rows, (row) => row.self))
  .entries(trace.hot).sort((a, b) => b.value - a.value).map((entry) => entry.key);
const moduleHue = d3.scaleOrdinal([45, 250, 140, 320, 90, 195, 15, 285])
  .domain(modulesByCost);
const functionColours = trace.functions.map(({ name, module }) => {
  const hash = [...name].reduce((sum, c) => (sum * 31 + c.codePointAt(0)) % 9973, 7);
  return d3.hcl(moduleHue(module) + hash % 41 - 12, 34 + hash % 17, 75 + hash % 13).toString();
});

function fit(text, pixels) {
  const room = Math.floor((pixels - 6) / CHARACTER_WIDTH);
  if (room < 3) return '';
  return text.length <= room ? text : text.slice(0, room - 1) + '…';
}

function showTip(lines) {
  const tip = d3.select('#tip').attr('hidden', null).text(lines.filter(Boolean).join('\n'));
  const { width, height } = tip.node().getBoundingClientRect();
  tip.style('left', Math.max(0, Math.min(d3.event.clientX + 14, innerWidth - width - 20)) + 'px')
    .style('top', Math.min(d3.event.clientY + 14, innerHeight - height - 4) + 'px');
}

function hideTip() {
  d3.select('#tip').attr('hidden', '');
}

// Columns are {title, text(row), kind}. Returns the selection of body rows.
function fillTable(table, columns, rows) {
  table.selectAll('*').remove();
  table.append('thead').append('tr').selectAll('th').data(columns).join('th')
    .attr('class', (column) => column.kind).text((column) => column.title);
  const lines = table.append('tbody').selectAll('tr').data(rows).join('tr');
  for (const column of columns) {
    lines.append('td').attr('class', column.kind).text(column.text)
      .attr('title', column.kind === 'wide' ? column.text : null);
  }
  return lines;
}

function onResize(element, draw) {
  let width = element.clientWidth;
  draw();
  new ResizeObserver(() => {
    if (element.clientWidth === width) return;
    width = element.clientWidth;
    draw();
  }).observe(element);
}
