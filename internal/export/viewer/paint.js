// Shows the state: the two panes and the readings beside them.

// state holds what the page's own inputs do not.
const state = {
  series: scan.series[0],
  pan: { x: 0, y: 0 }, // screen pixels
  cursor: null, // image pixels, as is the region
  region: [],
  draw: 0,
};

const number = (id) => Number($(id).value);
const percent = (x) => x.toFixed(1) + "%";
const range = ([low, high]) => `${low.toFixed(1)} to ${percent(high)}`;
const slices = () => state.series.times[number("time")];
const currentFrame = () => slices()[number("slice")];

function element(tag, text = "") {
  const e = document.createElement(tag);
  e.textContent = text;
  return e;
}

// heatIndex gives the colour of an uncertainty, as an index into scan.heat.
const heatIndex = (u) => Math.round(255 * Math.min(1, u / scan.top));

// placement gives the screen position of the image's corner in a pane, and the size of a pixel.
function placement(pane, frame) {
  const fit = Math.min((pane.clientWidth - 44) / (frame.width * frame.dx), (pane.clientHeight - 44) / (frame.height * frame.dy));
  const dx = fit * number("zoom") * frame.dx;
  const dy = fit * number("zoom") * frame.dy;
  return {
    x: (pane.clientWidth - dx * frame.width) / 2 + state.pan.x,
    y: (pane.clientHeight - dy * frame.height) / 2 + state.pan.y,
    dx,
    dy,
  };
}

// blend lays the map over the windowed image wherever it reaches the threshold.
function blend(frame, image, uncertainty, opacity, threshold) {
  const out = new ImageData(frame.width, frame.height);
  const rgba = out.data;
  const gain = 255 / number("width");
  const black = number("level") - number("width") / 2;
  for (let i = 0; i < image.length; i++) {
    const alpha = uncertainty[i] >= threshold ? opacity : 0;
    const grey = (1 - alpha) * Math.min(255, Math.max(0, (image[i] - black) * gain));
    const colour = scan.heat[heatIndex(uncertainty[i])];
    for (let c = 0; c < 3; c++) rgba[4 * i + c] = grey + alpha * colour[c];
    rgba[4 * i + 3] = 255;
  }
  return out;
}

const scratch = element("canvas");

function paintPane(pane, frame, picture, title) {
  const { clientWidth: width, clientHeight: height } = pane;
  const at = placement(pane, frame);
  pane.width = width * devicePixelRatio;
  pane.height = height * devicePixelRatio;
  scratch.width = frame.width;
  scratch.height = frame.height;
  scratch.getContext("2d").putImageData(picture, 0, 0);
  const pen = pane.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.imageSmoothingEnabled = at.dx < 6; // Close up, pixels show as they are.
  pen.drawImage(scratch, at.x, at.y, at.dx * frame.width, at.dy * frame.height);

  const onScreen = (p) => [at.x + p.x * at.dx, at.y + p.y * at.dy];
  pen.strokeStyle = "#5fe3ff";
  pen.lineWidth = 1.5;
  pen.beginPath();
  for (const p of state.region) pen.lineTo(...onScreen(p));
  pen.closePath();
  pen.stroke();
  if (state.cursor) {
    pen.beginPath();
    pen.arc(...onScreen(state.cursor), 6, 0, 2 * Math.PI);
    pen.stroke();
  }

  pen.font = "600 14px system-ui, sans-serif";
  pen.fillStyle = "#e4e6eb";
  pen.shadowColor = "#000";
  pen.shadowBlur = 4;
  pen.textBaseline = "middle";
  pen.fillText(title, 16, 14);
  pen.fillText(frame.remarks, 16, height - 12);
  pen.textAlign = "center";
  pen.fillText(frame.letters.Left, 12, height / 2);
  pen.fillText(frame.letters.Right, width - 12, height / 2);
  pen.fillText(frame.letters.Top, width / 2, 14);
  pen.fillText(frame.letters.Bottom, width / 2, height - 12);
}

function paintPanes(frame) {
  const { image, uncertainty } = pixels(frame);
  const overlay = $("overlay").checked;
  const draw = $("flicker").checked ? draws(frame)[state.draw] : null;
  const title = draw ? `Draw ${state.draw + 1} of ${scan.draws}` : "Image";
  const opacity = overlay ? number("opacity") / 100 : 0;
  $("right").hidden = overlay;
  paintPane($("left"), frame, blend(frame, draw ?? image, uncertainty, opacity, number("threshold")), title);
  if (!overlay) paintPane($("right"), frame, blend(frame, image, uncertainty, 1, 0), "Uncertainty");
}

// showValue gives a value both in the result's units and relative to the tissue.
function showValue(id, x) {
  $(id).replaceChildren(element("small", ((x * state.series.tissue) / 100).toExponential(3)), "\u2003" + percent(x));
}

function showCursor(frame) {
  const x = Math.floor(state.cursor?.x);
  const y = Math.floor(state.cursor?.y);
  if (!(x >= 0 && x < frame.width && y >= 0 && y < frame.height)) {
    for (const id of ["value", "uncertainty", "interval"]) $(id).textContent = "–";
    return;
  }
  const value = pixels(frame).image[y * frame.width + x];
  const uncertainty = pixels(frame).uncertainty[y * frame.width + x];
  showValue("value", value);
  showValue("uncertainty", uncertainty);
  $("interval").textContent = range(pixelInterval(value, uncertainty));
}

function showRegion(frame) {
  const region = state.region.length > 2 ? measureRegion(state.region, frame) : {};
  $("region").hidden = !region.count;
  if (!region.count) return;
  $("region-title").textContent = `Region of ${region.count} pixels`;
  showValue("region-mean", region.mean);
  $("region-interval").textContent = region.interval ? range(region.interval) : "needs saved draws";
}

function showControls(frame) {
  const show = (id, text) => ($(id + "-value").textContent = text);
  show("slice", `${number("slice") + 1} / ${slices().length}`);
  show("time", `${number("time") + 1} / ${state.series.times.length}`);
  show("zoom", "×" + number("zoom").toFixed(1));
  show("threshold", percent(number("threshold")));
  for (const id of ["width", "level", "opacity"]) show(id, Math.round(number(id)) + "%");
  $("opacity").disabled = $("threshold").disabled = !$("overlay").checked;
  $("flag").hidden = !frame.flag;
  $("flag").textContent = frame.flag;
  for (const row of $("ranking").children) row.ariaCurrent = row.frame === frame;
}

function paint() {
  $("slice").max = slices().length - 1;
  const frame = currentFrame();
  paintPanes(frame);
  showCursor(frame);
  showRegion(frame);
  showControls(frame);
}
