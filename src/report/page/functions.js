// The table of hot functions, and for the chosen one its neighbours, call lengths and code.

const hotFunctions = new Map(trace.hot.map((row) => [row.id, row]));

function drawNeighbours(box, title, flat) {
  const columns = [{ title, kind: 'wide', text: (edge) => nameOf(edge.id) }];
  if (!trace.sampled) columns.push({ title: 'Calls', text: (edge) => exact(edge.calls) });
  columns.push({ title: 'Total', text: (edge) => share(edge.total) });
  fillTable(box.append('div').append('table'), columns, records(flat, ['id', 'calls', 'total']))
    .on('click', (edge) => showFunction(edge.id));
}

function drawLengths(box, row) {
  const [width, height] = [360, 96];
  const bars = records(row.lengths, ['low', 'high', 'count']);
  const x = d3.scaleLog([Math.max(bars[0].low, 1) / 2, bars[bars.length - 1].high * 2 + 2], [12, width - 12]);
  const y = d3.scaleSymlog([0, d3.max(bars, (bar) => bar.count)], [0, height - 2]);
  const left = (bar) => x(Math.max(bar.low, 0.5));
  const figure = box.append('div');
  figure.append('div').attr('class', 'hint')
    .text(`Instructions per call. The longest starts at ${exact(row.longestAt)} in thread ${row.longestThread}.`);
  const svg = figure.append('svg').attr('viewBox', `0 0 ${width} ${height + 20}`).style('max-width', '460px');
  svg.append('g').attr('transform', `translate(0,${height})`).call(d3.axisBottom(x).ticks(5, '~s'));
  svg.selectAll('rect').data(bars).join('rect').attr('fill', 'var(--accent)')
    .attr('x', left).attr('width', (bar) => Math.max(x(bar.high + 1) - left(bar) - 0.5, 1))
    .attr('y', (bar) => height - y(bar.count)).attr('height', (bar) => y(bar.count))
    .on('mouseleave', hideTip)
    .on('mousemove', (bar) => showTip([`${exact(bar.count)} calls of ${exact(bar.low)} to ${exact(bar.high)} instructions`]));
}

function drawCode(box, flat) {
  const lines = records(flat, ['address', 'count', 'taken', 'text', 'source']);
  const most = d3.max(lines, (line) => line.count);
  const scroller = box.append('div').attr('class', 'code').append('div').attr('class', 'scroll');
  const rows = fillTable(scroller.append('table'), [
    { title: 'Count', text: (line) => exact(line.count) },
    { title: 'Taken', text: (line) => (line.taken < 0 ? '' : d3.format('.1%')(line.taken / line.count)) },
    { title: 'Address', text: (line) => line.address },
    { title: 'Instruction', kind: 'wide', text: (line) => line.text },
    { title: 'Source', kind: 'wide', text: (line) => line.source },
  ], lines).style('background', (line) => `rgb(var(--heat) / ${0.4 * line.count / most})`);
  scroller.node().scrollTop = rows.filter((line) => line.count === most).node().offsetTop - 100;
}

function showFunction(id) {
  const row = hotFunctions.get(id);
  if (!row) return;
  d3.selectAll('#functions > .scroll tbody tr').classed('chosen', (other) => other === row);
  const detail = d3.select('#detail');
  detail.selectAll('*').remove();
  detail.append('h3').text(nameOf(id));
  const columns = detail.append('div').attr('class', 'columns');
  drawNeighbours(columns, 'Callers', row.callers);
  drawNeighbours(columns, 'Callees', row.callees);
  if (row.lengths.length) drawLengths(columns, row);
  if (row.code.length) drawCode(detail, row.code);
  if (row.omitted) {
    detail.append('div').attr('class', 'hint')
      .text(`${exact(row.omitted)} instructions are not listed: 'skytrace hist --annotate --function NAME' has all.`);
  }
}

function drawFunctionTable(order) {
  const number = (title, key, format) => ({ title, key, text: (row) => format(row[key]) });
  const perCall = (title, key) => ({ title, key, text: (row) => (row.calls ? short(row[key]) : '') });
  const columns = [
    { title: 'Function', kind: 'wide', text: (row) => nameOf(row.id) },
    { title: 'Module', kind: 'text', text: (row) => moduleOf(row.id) },
    number('Self', 'self', exact), number('Self %', 'self', share), number('Total %', 'total', share),
  ];
  if (!trace.sampled) {
    columns.push(number('Calls', 'calls', exact), perCall('Median', 'median'), perCall('99%', 'p99'), perCall('Longest', 'max'));
  }
  const table = d3.select('#functions table');
  fillTable(table, columns, [...trace.hot].sort((a, b) => b[order] - a[order]))
    .on('click', (row) => showFunction(row.id));
  table.selectAll('th').on('click', (column) => column.key && drawFunctionTable(column.key));
}
