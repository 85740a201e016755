// The calls of each thread in the order in which they ran, over instructions or over time.

const TIMELINE_AXES = [
  { title: `${trace.unit} in each thread`, from: 'begin', size: 'length', format: short },
  { title: trace.exactTime ? 'time' : 'time (estimated between stamps)', from: 'time', size: 'duration', format: duration },
];
const SLICE_COLOURS = { syscall: '#9aa5b8', signal: '#ff8a80', mark: '#69d2c0' };
const SLICE_HEIGHT = 15;
const MAX_LANE_ROWS = 600; // a canvas cannot be of any height

function sliceLook(slice) {
  if (slice.id >= 0) return { name: nameOf(slice.id), detail: moduleOf(slice.id), colour: functionColours[slice.id] };
  const { name, kind } = trace.events[-1 - slice.id];
  return { name, detail: kind, colour: SLICE_COLOURS[kind] };
}

function makeLane(thread) {
  const slices = records(thread.slices, ['id', 'depth', 'begin', 'length', 'time', 'duration']);
  const rows = Math.min(d3.max(slices, (slice) => slice.depth) + 1, MAX_LANE_ROWS);
  return { name: thread.name, slices, rows };
}

// The deepest row that calls fill to a good part: above it, deep programs show little.
function lastBusyRow(lane) {
  const filled = new Array(lane.rows).fill(0);
  for (const slice of lane.slices) filled[slice.depth] += slice.length;
  return filled.findLastIndex((length) => length > 0.3 * filled[0]);
}

function paintLane(canvas, lane, x, axis) {
  const width = x.range()[1];
  const height = lane.rows * SLICE_HEIGHT;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  canvas.style.height = height + 'px';
  const pen = canvas.getContext('2d');
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = '11px system-ui, sans-serif';
  pen.textBaseline = 'middle';
  for (const slice of lane.slices) {
    const left = Math.max(0, x(slice[axis.from]));
    const span = Math.min(width, x(slice[axis.from] + slice[axis.size])) - left;
    if (span < 0) continue;
    const { name, colour } = sliceLook(slice);
    const top = slice.depth * SLICE_HEIGHT;
    pen.fillStyle = colour;
    pen.fillRect(left, top, Math.max(span - 0.5, 0.7), SLICE_HEIGHT - 1);
    if (span < 26) continue;
    pen.fillStyle = '#14181f';
    pen.fillText(fit(name, span), left + 3, top + SLICE_HEIGHT / 2);
  }
}

function drawTimeline() {
  const section = d3.select('#timeline');
  const area = section.select('.threads');
  const lanes = trace.threads.map(makeLane);
  const axes = TIMELINE_AXES.slice(0, trace.hasTime ? 2 : 1);
  const boxes = area.selectAll('div').data(lanes).join('div');
  boxes.append('h3').text((lane) => lane.name);
  const canvases = boxes.append('div').attr('class', 'scroll').append('canvas');
  // Only time lines several threads up.
  let axis = axes[lanes.length > 1 ? axes.length - 1 : 0];
  let x;

  function draw() {
    const all = d3.merge(lanes.map((lane) => lane.slices));
    const extent = [d3.min(all, (s) => s[axis.from]) || 0, d3.max(all, (s) => s[axis.from] + s[axis.size]) || 1];
    x = d3.zoomTransform(area.node()).rescaleX(d3.scaleLinear(extent, [0, canvases.node().clientWidth]));
    section.select('.axis').call(d3.axisBottom(x).ticks(8).tickFormat(axis.format))
      .attr('text-anchor', 'start');
    canvases.each(function (lane) { paintLane(this, lane, x, axis); });
  }

  function sliceUnderMouse(canvas, lane) {
    const [left, top] = d3.mouse(canvas);
    const depth = Math.floor(top / SLICE_HEIGHT);
    return lane.slices.find((slice) => slice.depth === depth &&
      x(slice[axis.from]) - 1 <= left && left <= x(slice[axis.from] + slice[axis.size]) + 1);
  }

  canvases.on('mouseleave', hideTip).on('mousemove', function (lane) {
    const slice = sliceUnderMouse(this, lane);
    if (!slice) return hideTip();
    const { name, detail } = sliceLook(slice);
    showTip([name, detail, `${exact(slice.length)} ${trace.unit} from ${exact(slice.begin)}`,
      trace.hasTime && `${trace.exactTime ? '' : 'about '}${duration(slice.duration)} from ${duration(slice.time)}`]);
  }).on('click', function (lane) {
    const slice = sliceUnderMouse(this, lane);
    if (slice && slice.id >= 0) showFunction(slice.id);
  });

  // A plain wheel is left to scroll the page.
  const zoom = d3.zoom().scaleExtent([1, 1e7]).on('zoom', draw)
    .filter(() => (d3.event.type === 'wheel' ? d3.event.ctrlKey : !d3.event.button));
  const reset = () => area.call(zoom.transform, d3.zoomIdentity);
  area.call(zoom);
  section.select('button').on('click', reset);
  section.select('select').on('change', function () {
    axis = axes[this.selectedIndex];
    reset();
  }).selectAll('option').data(axes).join('option').text((choice) => choice.title)
    .property('selected', (choice) => choice === axis);
  onResize(area.node(), () => {
    zoom.translateExtent([[0, -Infinity], [canvases.node().clientWidth, Infinity]]);
    draw();
  });
  canvases.each(function (lane) {
    this.parentNode.scrollTop = (lastBusyRow(lane) + 7) * SLICE_HEIGHT - this.parentNode.clientHeight;
  });
}
