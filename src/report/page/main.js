// The summary, the crash and the phases; then the charts of the other files.

function drawSummary() {
  d3.select('#command').text(trace.command).attr('title', trace.command);
  document.title = `skytrace: ${trace.command}`;
  const facts = d3.select('#summary').selectAll('div').data(Object.entries(trace.summary)).join('div');
  facts.append('dt').text(([label]) => label);
  facts.append('dd').text(([, value]) => (typeof value === 'number' ? exact(value) : value));
  d3.select('#notes').selectAll('li').data(trace.notes).join('li').text((note) => note);
  if (trace.crash) d3.select('#crash').attr('hidden', null).select('pre').text(trace.crash);
}

function drawPhases({ intervals, phases }) {
  const section = d3.select('#phases').attr('hidden', null);
  const svg = section.select('svg').attr('height', 50);
  const colour = d3.scaleOrdinal(d3.schemeTableau10.concat(d3.schemeSet3)).domain(phases.map((phase) => phase.id));
  const spans = records(intervals, ['phase', 'cost']);
  let end = 0;
  for (const span of spans) Object.assign(span, { begin: end, end: end += span.cost });
  onResize(section.node(), () => {
    const x = d3.scaleLinear([0, end], [0, svg.node().clientWidth]);
    svg.selectAll('*').remove();
    svg.append('g').attr('transform', 'translate(0,28)').call(d3.axisBottom(x).ticks(8, '~s'))
      .attr('text-anchor', 'start');
    svg.selectAll('rect').data(spans).join('rect').attr('height', 26).attr('fill', (span) => colour(span.phase))
      .attr('x', (span) => x(span.begin)).attr('width', (span) => x(span.cost) + 0.5)
      .on('mouseleave', hideTip)
      .on('mousemove', (span) => showTip([`Phase ${span.phase}`, `${exact(span.begin)} to ${exact(span.end)}`]));
  });
  fillTable(section.select('table'), [
    { title: 'Phase', kind: 'text', text: (phase) => phase.id },
    { title: 'Weight', text: (phase) => d3.format('.1%')(phase.weight) },
    { title: 'Mostly in', kind: 'wide', text: (phase) => phase.functions },
  ], phases).select('td').insert('span', function () { return this.firstChild; })
    .attr('class', 'swatch').style('background', (phase) => colour(phase.id));
}

drawSummary();
drawFlameGraph();
if (trace.phases) drawPhases(trace.phases);
if (trace.threads.length) drawTimeline();
drawFunctionTable('self');
if (trace.hot.length) showFunction(trace.hot[0].id);
d3.select('nav').selectAll('a').data(d3.selectAll('section:not([hidden])').nodes()).join('a')
  .attr('href', (section) => '#' + section.id).text((section) => section.querySelector('h2').textContent);
document.body.dataset.state = 'drawn';
