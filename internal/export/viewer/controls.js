// Turns the mouse, the keys and the inputs into changes of state, and starts the page.

const RANKED = 300; // the most rows in the ranking
const FLICKER_MS = 250;
const WHEEL_NOTCH = 40; // how far a touchpad scrolls for one slice

// on handles an event and repaints.
function on(target, type, handle = () => {}) {
  const listener = (event) => {
    handle(event);
    paint();
  };
  target.addEventListener(type, listener, { passive: false });
}

// nudge adds to a slider, which keeps itself in range.
const nudge = (id, by) => ($(id).value = number(id) + by);

function goTo(time, place) {
  $("time").value = time;
  $("slice").max = slices().length - 1;
  $("slice").value = place;
}

// zoom keeps still the point at an offset from the pane's centre.
function zoom(factor, about = { x: 0, y: 0 }) {
  const before = number("zoom");
  $("zoom").value = before * factor;
  for (const axis of ["x", "y"]) {
    state.pan[axis] = about[axis] + ((state.pan[axis] - about[axis]) * number("zoom")) / before;
  }
}

function resetView() {
  const { white } = state.series;
  $("width").max = $("level").max = 3 * white;
  $("width").value = white;
  $("level").value = white / 2;
  $("zoom").value = 1;
  state.pan = { x: 0, y: 0 };
  state.region = [];
}

function rankingRow(frame, largest) {
  const row = Object.assign(element("button"), { frame });
  const bar = element("i");
  bar.style.width = (70 * frame.mean) / largest + "px";
  bar.style.background = `rgb(${scan.heat[heatIndex(frame.mean)]})`;
  row.append(element("span", frame.label), element("b", frame.flag && "flagged"), bar, element("output", percent(frame.mean)));
  on(row, "click", () => goTo(frame.time, frame.place));
  return row;
}

function openSeries() {
  state.series = scan.series[$("series").selectedIndex];
  const { times } = state.series;
  $("times").hidden = times.length === 1;
  $("time").max = times.length - 1;
  const ranked = times.flat().sort((a, b) => b.mean - a.mean);
  $("ranking").replaceChildren(...ranked.slice(0, RANKED).map((frame) => rankingRow(frame, ranked[0].mean)));
  resetView();
}

function listenToPane(pane) {
  let last = null; // the previous event of a drag
  let scrolled = 0;
  const locate = (event) => {
    const at = placement(pane, currentFrame());
    return { x: (event.offsetX - at.x) / at.dx, y: (event.offsetY - at.y) / at.dy };
  };
  const tool = (event) => (event.buttons === 1 ? document.querySelector("[name=tool]:checked").id : "tool-pan");
  on(pane, "contextmenu", (event) => event.preventDefault());
  on(pane, "pointerleave", () => (state.cursor = null));
  on(pane, "lostpointercapture", () => (last = null));
  on(pane, "pointerdown", (event) => {
    pane.setPointerCapture(event.pointerId);
    last = event;
    if (tool(event) === "tool-region") state.region = [locate(event)];
  });
  on(pane, "pointermove", (event) => {
    if (last) {
      const [dx, dy] = [event.clientX - last.clientX, event.clientY - last.clientY];
      last = event;
      switch (tool(event)) {
        case "tool-window":
          nudge("width", (dx * state.series.white) / 300);
          nudge("level", (dy * state.series.white) / 300);
          break;
        case "tool-pan":
          state.pan = { x: state.pan.x + dx, y: state.pan.y + dy };
          break;
        default:
          state.region.push(locate(event));
      }
    }
    state.cursor = locate(event);
  });
  on(pane, "wheel", (event) => {
    event.preventDefault();
    const distance = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : WHEEL_NOTCH);
    if (event.ctrlKey || event.metaKey) {
      zoom(2 ** (-distance / 300), { x: event.offsetX - pane.clientWidth / 2, y: event.offsetY - pane.clientHeight / 2 });
    } else if (Math.abs((scrolled += distance)) >= WHEEL_NOTCH) {
      nudge("slice", Math.sign(scrolled));
      scrolled = 0;
    }
  });
}

const sideways = () => ($("times").hidden ? "slice" : "time");
const keys = {
  ArrowUp: () => nudge("slice", -1),
  ArrowDown: () => nudge("slice", 1),
  ArrowLeft: () => nudge(sideways(), -1),
  ArrowRight: () => nudge(sideways(), 1),
  PageUp: () => nudge("slice", -5),
  PageDown: () => nudge("slice", 5),
  Home: () => nudge("slice", -slices().length),
  End: () => nudge("slice", slices().length),
  Escape: () => (state.region = []),
  "+": () => zoom(1.25),
  "=": () => zoom(1.25),
  "-": () => zoom(0.8),
  o: () => ($($("overlay").checked ? "side" : "overlay").checked = true),
  f: () => ($("flicker").checked = scan.draws > 0 && !$("flicker").checked),
  r: resetView,
};

function press(event) {
  const action = keys[event.key] ?? keys[event.key.toLowerCase()];
  // Left and right stay with an input that has the focus, so that it works without a mouse.
  const theirs = event.target.matches("input") && ["ArrowLeft", "ArrowRight"].includes(event.key);
  if (!action || theirs || event.target.matches("select") || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
}

function describeScan() {
  // Text from the scan only ever enters the page as textContent.
  for (const [id, text] of Object.entries(scan.text)) $(id).textContent = text;
  document.title = scan.text.name;
  $("notes").append(...scan.notes.map((note) => element("p", note)));
  $("series").append(...scan.series.map((s) => element("option", s.name)));
  $("series").hidden = scan.series.length === 1;
  $("draws").hidden = scan.draws === 0;
  $("threshold").max = scan.top;
  const ramp = Uint8ClampedArray.from(scan.heat.flatMap((rgb) => [...rgb, 255]));
  $("scale").getContext("2d").putImageData(new ImageData(ramp, 256), 0, 0);
  for (let i = 0; i <= 5; i++) $("ticks").append(element("span", (i === 5 ? "≥" : "") + (scan.top * i) / 5));
}

describeScan();
openSeries();
goTo(0, Math.floor(slices().length / 2));
listenToPane($("left"));
listenToPane($("right"));
on($("series"), "input", openSeries);
on($("reset"), "click", resetView);
on(document, "input");
on(document, "keydown", press);
on(window, "resize");
on(window, "load");
setInterval(() => {
  if (!$("flicker").checked) return;
  state.draw = (state.draw + 1) % scan.draws;
  paintPanes(currentFrame());
}, FLICKER_MS);
paint();
