// Two kinds of panel: lines with their bands, and heat maps.

const AXIS_HEIGHT = 20;
/** A value this many times another is a peak beside it. */
const PEAK_RATIO = 1.1;

/**
 * Lines have times of their own, so each point is a row in which the other lines are null. NaN
 * breaks a line. The first and last rows give every chart the same extent.
 * @param {Line[]} lines
 */
function rowsOfLines(lines) {
  /** @type {(time: number) => Row} */
  const emptyRow = (time) => [time, ...lines.map(() => null)];
  const rows = [emptyRow(picture.start)];
  lines.forEach((line, index) => {
    /** @type {(time: number, values: number[]) => void} */
    const add = (time, values) => {
      rows.push(emptyRow(time));
      rows[rows.length - 1][index + 1] = values;
    };
    for (const stretch of line.stretches) {
      for (const [start, end, mean, low = mean, high = mean] of stretch) {
        for (const time of end > start ? [start, end] : [end]) {
          add(time, [low, mean, high]);
        }
      }
      add(stretch[stretch.length - 1][1], [NaN, NaN, NaN]);
    }
  });
  rows.push(emptyRow(picture.end));
  return rows.sort((a, b) => a[0] - b[0]);
}

/**
 * The span that holds `time`, or the nearest reading; none in a gap.
 * @param {Line} line
 * @param {number} time
 */
function spanAt(line, time) {
  const stretch = line.stretches.find(
    (spans) => spans[0][0] <= time && time <= spans[spans.length - 1][1]);
  if (!stretch) {
    return null;
  }
  const next = stretch.findIndex((span) => span[1] >= time);
  const previous = stretch[Math.max(next - 1, 0)];
  return time - previous[1] < stretch[next][0] - time ? previous : stretch[next];
}

/** @param {Span} span */
function highOf([, , mean, , high = mean]) {
  return high;
}

/**
 * The span at the cursor, unless one within its reach stands far higher: a narrow peak is what the
 * cursor was aimed at.
 * @param {Line} line
 * @param {Cursor} cursor
 */
function spanNear(line, { time, reach }) {
  const under = spanAt(line, time);
  let highest = under;
  for (const spans of line.stretches) {
    for (const span of spans) {
      const isNear = span[1] >= time - reach && span[0] <= time + reach;
      highest = isNear && (!highest || highOf(span) > highOf(highest)) ? span : highest;
    }
  }
  return under && highest && highOf(highest) <= PEAK_RATIO * highOf(under) ? under : highest;
}

/**
 * @param {Panel} panel
 * @param {Span | null} span
 */
function describeSpan({ measure, spread }, span) {
  if (!span) {
    return "-";
  }
  const [, , mean, low = mean, high = mean] = span;
  const [middle, bottom, top] = [mean, low, high].map((value) => formatValue(measure, value));
  if (!spread && high > PEAK_RATIO * mean) {
    return `${top} (mean ${middle})`;
  }
  return bottom === top ? middle : `${middle} (${bottom} to ${top})`;
}

/**
 * @param {Panel} panel
 * @param {number} peak
 */
function describePeak({ measure, spread }, peak) {
  return peak === -Infinity ? "none"
    : `${spread ? "and range, " : ""}up to ${formatValue(measure, peak)}`;
}

/**
 * The highest value in that time; -Infinity if there is none. Between two readings of a level, the
 * line that joins them counts.
 * @param {Line} line
 * @param {Interval} range
 */
function peakWithin(line, [from, to]) {
  let peak = -Infinity;
  for (const spans of line.stretches) {
    spans.forEach((span, index) => {
      const [start, end] = span;
      const isShown = end > start ? end > from && start < to : end >= from && start <= to;
      peak = isShown ? Math.max(peak, highOf(span)) : peak;
      const before = spans[index - 1];
      for (const edge of [from, to].filter((time) => before && before[1] < time && time < start)) {
        const share = (edge - before[1]) / (start - before[1]);
        peak = Math.max(peak, highOf(before) + share * (highOf(span) - highOf(before)));
      }
    });
  }
  return peak;
}

/**
 * Where a chart shows what the cursor reads, with room for the longest of `texts`.
 * @param {HTMLElement} parent
 * @param {string[]} texts
 */
function addReading(parent, texts) {
  const reading = addElement(parent, "span", "reading");
  const longest = texts.reduce((most, text) => Math.max(most, text.length), "none".length);
  reading.style.width = `min(${longest + 1}ch, 80vw)`;
  return reading;
}

/**
 * A line is named if its chart has others, or if the title does not say what it is.
 * @param {Panel} panel
 * @param {Line} line
 * @param {HTMLElement} keys
 */
function addLineReading(panel, line, keys) {
  const spans = line.stretches.flat();
  const label = line.label || (picture.lanes.length > 1 ? picture.lanes[line.colour].name : "");
  return addReading(label ? addKey(keys, label, line.colour) : keys,
    spans.flatMap((span) => [describeSpan(panel, span), describePeak(panel, highOf(span))]));
}

/** @param {Measure} measure */
function valueTicker(measure) {
  return (/** @type {number} */ low, /** @type {number} */ high) => {
    const unit = unitFor(measure, high / 1.5);
    const least = (high - low) / unit.size / 5;
    const whole = measure.scale === "count" && unit.size === 1;
    const step = roundStep(whole ? Math.max(least, 1) : least);
    return ticksBetween(low, high, step * unit.size,
      (value) => (value === 0 ? "0" : significant(value / unit.size, 6) + unit.name));
  };
}

/**
 * Outlines the top and bottom of a band, whose fill alone would lose a peak narrower than a pixel.
 * @param {PlotterEvent} event
 */
function paintBandEdges({ drawingContext: context, plotArea: area, points, color }) {
  context.save();
  context.strokeStyle = color;
  context.globalAlpha = 0.45;
  context.lineWidth = 0.8;
  context.lineJoin = "round";
  context.beginPath();
  for (const edge of /** @type {const} */ (["y_top", "y_bottom"])) {
    let joined = false;
    for (const point of points.filter(({ yval }) => yval !== null)) {
      const y = area.y + area.h * point[edge];
      context[joined ? "lineTo" : "moveTo"](point.canvasx, y);
      joined = !Number.isNaN(y);
    }
  }
  context.stroke();
  context.restore();
}

/**
 * @param {Panel} panel
 * @param {HTMLElement} keys
 * @returns {Drawing}
 */
function lineDrawing(panel, keys) {
  const readings = panel.lines.map((line) => addLineReading(panel, line, keys));
  /** @param {Line} line */
  const isShown = (line) => !hiddenLanes.has(line.colour);
  return {
    rows: rowsOfLines(panel.lines),
    height: 150,
    options: () => ({
      colors: panel.lines.map((line) => themeValue(`line${line.colour}`)),
      plotter: [Dygraph.Plotters.errorPlotter, paintBandEdges, Dygraph.Plotters.linePlotter],
      visibility: panel.lines.map(isShown),
      strokeWidth: 1.5,
      pointSize: 2.5,
      fillAlpha: 0.25,
    }),
    valueAxis: { ticker: valueTicker(panel.measure) },
    describe: (range) => panel.lines.forEach((line, index) => {
      const reading = readings[index];
      reading.dataset.resting = describePeak(panel, peakWithin(line, range));
      (reading.closest(".key") || reading).toggleAttribute("hidden", !isShown(line));
    }),
    read: (cursor) => panel.lines.forEach((line, index) => {
      readings[index].textContent = cursor ? describeSpan(panel, spanNear(line, cursor)) : "";
    }),
  };
}

/**
 * A canvas with a pixel for each cell. A peak fills `stride` of them, so that it is still there
 * when a narrow window leaves some out.
 * @param {Heat} heat
 * @param {number} peak
 * @param {number} stride
 */
function heatImage(heat, peak, stride) {
  const stops = themeValue("heat").split(/\s+/).map(
    (colour) => [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16)));
  const image = new ImageData(heat.columns, heat.rows.length);
  heat.values.forEach((value, index) => {
    if (value !== null) {
      const first = index - index % heat.columns % stride;
      const end = Math.min(first + stride, index - index % heat.columns + heat.columns);
      const highest = stride > 1 ? Math.max(...heat.values.slice(first, end).map(Number)) : value;
      const place = Math.min(highest / peak, 1) * (stops.length - 1);
      const stop = Math.min(Math.floor(place), stops.length - 2);
      const colour = stops[stop].map(
        (from, part) => from + (stops[stop + 1][part] - from) * (place - stop));
      image.data.set([...colour, 255], 4 * index);
    }
  });
  const canvas = document.createElement("canvas");
  canvas.width = image.width;
  canvas.height = image.height;
  /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d")).putImageData(image, 0, 0);
  return canvas;
}

/**
 * Row 0 is at the top, so row i lies just below y = rows - i.
 * @param {string[]} names
 */
function rowTicker(names) {
  return (/** @type {number} */ low, /** @type {number} */ high, /** @type {number} */ pixels) => {
    const stride = 2 ** Math.max(Math.ceil(Math.log2(15 * (high - low) / pixels)), 0);
    return names.map((name, row) => ({ v: names.length - row - 0.5, label: escapeHtml(name) }))
      .filter((tick, row) => row % stride === 0 && tick.v > low && tick.v < high);
  };
}

/**
 * As with a line, a far higher value within the cursor's reach is the one that it reads.
 * @param {Heat} heat
 * @param {number} row
 * @param {Cursor} cursor
 */
function cellNear(heat, row, { time, reach }) {
  const [first, under, last] = [time - reach, time, time + reach].map((at) => {
    const column = Math.floor((at - picture.start) / (picture.end - picture.start) * heat.columns);
    return row * heat.columns + Math.min(Math.max(column, 0), heat.columns - 1);
  });
  const value = heat.values[under];
  const highest = Math.max(...heat.values.slice(first, last + 1).map(Number));
  return value !== null && highest > PEAK_RATIO * value ? highest : value;
}

/**
 * @param {Panel} panel
 * @param {Heat} heat
 * @param {HTMLElement} keys
 * @returns {Drawing}
 */
function heatDrawing(panel, heat, keys) {
  const count = heat.rows.length;
  const peak = Math.max(panel.peak, panel.measure.scale === "cpus" ? 1 : 0) || 1;
  const reading = addReading(keys,
    heat.rows.map((name) => `${name}: 0.000 ${formatValue(panel.measure, peak)}`));
  addElement(keys, "span", "", "0");
  const scale = addElement(keys, "span", "scale");
  addElement(keys, "span", "", formatValue(panel.measure, peak));
  /** @type {HTMLCanvasElement[]} by stride */
  let images = [];
  return {
    // An unseen diagonal, which gives the axes their extent.
    rows: [[picture.start, [0, 0, 0]], [picture.end, [count, count, count]]],
    height: Math.min(20 * count, 256) + AXIS_HEIGHT,
    options: () => {
      images = [];
      scale.style.background = `linear-gradient(90deg, ${themeValue("heat").split(/\s+/).join()})`;
      return { plotter: () => {}, yRangePad: 0 };
    },
    valueAxis: { ticker: rowTicker(heat.rows), drawGrid: false },
    paint: (context, graph) => {
      const [left, right] = [picture.start, picture.end].map((time) => graph.toDomXCoord(time));
      const [top, bottom] = [count, 0].map((y) => graph.toDomYCoord(y));
      context.imageSmoothingEnabled = false;
      const stride = Math.ceil(heat.columns / Math.max(right - left, 1));
      images[stride] = images[stride] || heatImage(heat, peak, stride);
      context.drawImage(images[stride], left, top, right - left, bottom - top);
    },
    read: (cursor, isOver) => {
      reading.textContent = "";
      if (cursor && isOver && cursor.y > 0 && cursor.y <= count) {
        const row = Math.floor(count - cursor.y);
        const value = cellNear(heat, row, cursor);
        reading.textContent =
          `${heat.rows[row]}: ${value === null ? "-" : formatValue(panel.measure, value)}`;
      }
    },
  };
}
