// Appended to a report: uses the page as a person would, and prints what it then shows.
(() => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const send = (element, type, options) => element.dispatchEvent(new MouseEvent(type, { bubbles: true, view: window, ...options }));
  const frameNamed = (name) => all('#flame g').find((frame) => frame.textContent === name);
  const width = (frame) => Number(frame.querySelector('rect').getAttribute('width'));
  const seen = {
    state: document.body.dataset.state,
    scripts: all('script').length,
    images: all('img').length,
    summary: all('#summary div').map((fact) => fact.textContent).join(' '),
    crash: document.querySelector('#crash:not([hidden]) pre')?.textContent,
    phases: all('#phases svg rect').length,
    functions: all('#functions > .scroll tbody td:first-child').map((cell) => cell.textContent),
    code: all('#detail .code td').map((cell) => cell.textContent).join(' '),
    paintedLanes: all('#timeline canvas').filter((canvas) =>
      canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean)).length,
  };

  const wanted = decodeURIComponent(location.hash.slice(1));
  if (wanted) {
    const share = () => width(frameNamed(wanted)) / width(frameNamed('all'));
    seen.shareBeforeZoom = share();
    send(frameNamed(wanted), 'click');
    seen.shareAfterZoom = share();
    seen.detail = document.querySelector('#detail h3').textContent;
    const search = document.querySelector('#flame input');
    search.value = wanted;
    send(search, 'input');
    seen.matched = document.querySelector('#flame output').textContent;
  }

  const axis = () => document.querySelector('#timeline .axis').textContent;
  const before = axis();
  document.querySelector('#timeline canvas').dispatchEvent(
    new WheelEvent('wheel', { bubbles: true, ctrlKey: true, deltaY: -1000, clientX: 500 }));
  seen.timelineZooms = axis() !== before;
  document.documentElement.textContent = encodeURIComponent(JSON.stringify(seen));
})();
