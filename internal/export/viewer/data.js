// The pixels that html.go embeds, decoded a frame at a time, and the numbers drawn from them.
// Every value here is in percent of its series' tissue intensity.
"use strict";

const $ = (id) => document.getElementById(id);
const scan = JSON.parse($("scan").textContent);

// block returns an embedded block's bytes, or null while the browser is still reading it.
function block(id, size) {
  const base64 = $(id)?.textContent ?? "";
  if (base64.length < (size * 4) / 3) return null;
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = text.charCodeAt(i);
  return new DataView(bytes.buffer);
}

let decoded = {};

// pixels returns a frame's image and map.
function pixels(frame) {
  const n = frame.width * frame.height;
  if (decoded.frame !== frame) {
    const size = 4 + 2 * n;
    const bytes = block("pixels" + frame.index, 2 * size);
    const plane = (start) => {
      const step = bytes.getFloat32(start, true);
      return new Float32Array(n).map((_, i) => step * bytes.getUint16(start + 4 + 2 * i, true));
    };
    decoded = { frame, image: plane(0), uncertainty: plane(size) };
  }
  return decoded;
}

// draws returns the magnitudes of a frame's draws; none until the browser has read them.
function draws(frame) {
  const p = pixels(frame);
  const n = p.image.length;
  const bytes = p.draws ? null : block("draws" + frame.index, scan.draws * (4 + n));
  if (bytes) {
    p.draws = Array.from({ length: scan.draws }, (_, d) => {
      const start = d * (4 + n);
      const step = bytes.getFloat32(start, true);
      const draw = new Float32Array(n);
      for (let i = 0; i < n; i++) {
        draw[i] = p.image[i] + (p.uncertainty[i] + scan.drawFloor * p.image[i]) * step * bytes.getInt8(start + 4 + i);
      }
      return draw;
    });
  }
  return p.draws ?? [];
}

// pixelInterval holds the fully sampled value nine times in ten, for a normal error.
function pixelInterval(value, uncertainty) {
  const z = 1.645;
  return [Math.max(0, value - z * uncertainty), value + z * uncertainty];
}

// inside lists the pixels whose centres lie in a polygon.
function inside(polygon, frame) {
  const indices = [];
  for (let y = 0; y < frame.height; y++) {
    const crossings = [];
    polygon.forEach((a, i) => {
      const b = polygon.at(i - 1);
      if (a.y > y + 0.5 !== b.y > y + 0.5) crossings.push(a.x + ((y + 0.5 - a.y) * (b.x - a.x)) / (b.y - a.y));
    });
    crossings.sort((a, b) => a - b);
    for (let i = 0; i < crossings.length; i += 2) {
      const end = Math.min(frame.width, Math.round(crossings[i + 1]));
      for (let x = Math.max(0, Math.round(crossings[i])); x < end; x++) indices.push(y * frame.width + x);
    }
  }
  return indices;
}

// measureRegion takes the interval from the draws' own means over the region, because the
// errors of neighbouring pixels are correlated and the map alone cannot give it.
function measureRegion(polygon, frame) {
  const indices = inside(polygon, frame);
  const average = (values) => values.reduce((a, b) => a + b, 0) / values.length;
  const over = (plane) => average(indices.map((i) => plane[i]));
  const region = { count: indices.length, mean: over(pixels(frame).image) };
  const means = draws(frame).map(over);
  if (means.length > 1) {
    const centre = average(means);
    const variance = (average(means.map((m) => (m - centre) ** 2)) * means.length) / (means.length - 1);
    const half = scan.regionFactor * Math.sqrt(variance);
    region.interval = [Math.max(0, region.mean - half), region.mean + half];
  }
  return region;
}
