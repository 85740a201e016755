// The flame graph: callers above their callees, width in proportion to cost.

function flameHierarchy() {
  const nodes = records(trace.tree, ['parent', 'id', 'self', 'calls']);
  const root = d3.stratify().id((node, i) => i).parentId((node, i) => (i ? node.parent : null))(nodes);
  root.sum((node) => node.self).sort((a, b) => b.value - a.value);
  return d3.partition()(root);
}

// Deep programs start with many frames that all do one thing.
function firstFork(node) {
  return node.children && node.children[0].value > 0.7 * node.value ? firstFork(node.children[0]) : node;
}

function drawFlameGraph() {
  const section = d3.select('#flame');
  const svg = section.select('svg');
  const root = flameHierarchy();
  const label = (node) => (node.depth ? nameOf(node.data.id) : 'all');
  let focus = root;
  let wanted = '';
  const matches = (node) => wanted && node.depth && label(node).toLowerCase().includes(wanted);

  function colour(node) {
    if (matches(node)) return '#f06ee0';
    return node.depth && !wanted ? functionColours[node.data.id] : '#cdd3dd';
  }

  function describe(node) {
    showTip([label(node), node.depth && moduleOf(node.data.id),
      `${exact(node.value)} ${trace.unit} (${share(node.value)})`,
      node.data.calls && `${exact(node.data.calls)} calls`]);
  }

  function zoomTo(node) {
    focus = node;
    draw();
    if (node.depth) showFunction(node.data.id);
  }

  function draw() {
    const width = svg.node().parentNode.clientWidth;
    const x = d3.scaleLinear([focus.x0, focus.x1], [0, width]).clamp(true);
    const span = (node) => x(node.x1) - x(node.x0);
    const shown = focus.ancestors().slice(1).concat(focus.descendants().filter((node) => span(node) >= 1));
    svg.attr('height', (d3.max(shown, (node) => node.depth) + 1 || 1) * ROW_HEIGHT).selectAll('g').remove();
    const frames = svg.selectAll('g').data(shown).join('g')
      .classed('above', (node) => node.depth < focus.depth)
      .attr('transform', (node) => `translate(${x(node.x0)},${node.depth * ROW_HEIGHT})`)
      .on('mousemove', describe).on('mouseleave', hideTip).on('click', zoomTo);
    frames.append('rect').attr('width', (node) => Math.max(span(node) - 0.6, 0.6))
      .attr('height', ROW_HEIGHT - 1).attr('rx', 2).attr('fill', colour);
    frames.append('text').attr('x', 3).attr('y', 12).text((node) => fit(label(node), span(node)));
  }

  const matchedCost = (node) => (matches(node) ? node.value : d3.sum(node.children || [], matchedCost));
  section.select('input').on('input', function () {
    wanted = this.value.toLowerCase();
    section.select('output').text(wanted ? `${share(matchedCost(root))} matched` : '');
    draw();
  });
  section.select('button').on('click', () => zoomTo(root));
  onResize(svg.node().parentNode, draw);
  svg.node().parentNode.scrollTop = (firstFork(root).depth - 12) * ROW_HEIGHT;
}
