// The panels about programs: their stacks, and the timeline of the steps.

const TIMELINE_ROW_HEIGHT = 22;
/** More runs at once than this are drawn over each other. */
const TIMELINE_LANES_MAX = 6;

/**
 * The lines of a stack have the same spans, and lie on each other from the first up.
 * @param {Panel} panel
 * @param {HTMLElement} keys
 * @returns {Drawing}
 */
function stackDrawing(panel, keys) {
  const layers = panel.lines.map((line) => line.stretches.flat());
  const readings = panel.lines.map((line, index) => addReading(
    addKey(keys, line.label, line.colour),
    layers[index].map((span) => describeSpan(panel, span))));
  return {
    rows: [[picture.start, [0, 0, 0]], [picture.end, [panel.peak, panel.peak, panel.peak]]],
    height: 150,
    options: () => ({ plotter: () => {} }),
    valueAxis: { ticker: valueTicker(panel.measure) },
    paint: (context, graph) => {
      const floors = (layers[0] || []).map(() => 0);
      layers.forEach((spans, index) => {
        context.fillStyle = themeValue(`line${panel.lines[index].colour}`);
        context.beginPath();
        spans.forEach(([start, end, mean], column) => {
          const [left, right] = [start, end].map((time) => Math.round(graph.toDomXCoord(time)));
          const [bottom, top] = [0, mean].map((more) => graph.toDomYCoord(floors[column] + more));
          context.rect(left, top, right - left, bottom - top);
          floors[column] += mean;
        });
        context.fill();
      });
    },
    read: (cursor) => panel.lines.forEach((line, index) => {
      readings[index].textContent = cursor ? describeSpan(panel, spanAt(line, cursor.time)) : "";
    }),
  };
}

/**
 * Runs that overlap share their row's height. Gives each bar the heights between which it lies.
 * @param {Bar[]} bars by row, then by start
 * @param {number} rows
 */
function placeBars(bars, rows) {
  /** @type {number[][]} for each row, when each of its lanes is free again */
  const ends = Array.from({ length: rows }, () => []);
  const lanes = bars.map(([row, , start, end]) => {
    const free = ends[row].findIndex((time) => time <= start);
    const isFull = ends[row].length === TIMELINE_LANES_MAX;
    const other = isFull ? ends[row].indexOf(Math.min(...ends[row])) : ends[row].length;
    const lane = free >= 0 ? free : other;
    ends[row][lane] = Math.max(end, ends[row][lane] || 0);
    return lane;
  });
  return bars.map(([row, colour, start, end, text], index) => {
    const height = 0.8 / ends[row].length;
    const top = rows - row - 0.1 - lanes[index] * height;
    return { row, colour, start, end, text, top, bottom: top - height };
  });
}

/**
 * @param {string[]} names
 * @param {Bar[]} bars
 * @param {HTMLElement} keys
 * @returns {Drawing}
 */
function timelineDrawing(names, bars, keys) {
  const count = names.length;
  const placed = placeBars(bars, count);
  /** @param {{start: number, end: number, text: string}} bar */
  const describe = ({ start, end, text }) =>
    `${text}: ${formatTime(end - start, Math.max((end - start) / 100, 1e-4))}`;
  const reading = addReading(keys, placed.map(describe));
  return {
    rows: [[picture.start, [0, 0, 0]], [picture.end, [count, count, count]]],
    height: TIMELINE_ROW_HEIGHT * count + AXIS_HEIGHT,
    options: () => ({ plotter: () => {}, yRangePad: 0 }),
    valueAxis: { ticker: rowTicker(names), drawGrid: false },
    paint: (context, graph) => {
      for (const bar of placed) {
        const [left, right] = [bar.start, bar.end].map((time) => graph.toDomXCoord(time));
        const [top, bottom] = [bar.top, bar.bottom].map((y) => graph.toDomYCoord(y));
        context.fillStyle = themeValue(`line${bar.colour}`);
        // A pixel is left between neighbours.
        context.fillRect(left, top, Math.max(right - left - 1, 1), Math.max(bottom - top - 1, 1));
      }
    },
    read: (cursor, isOver) => {
      reading.textContent = "";
      if (cursor && isOver) {
        /** @param {{top: number, bottom: number}} bar */
        const distance = ({ top, bottom }) => Math.abs((top + bottom) / 2 - cursor.y);
        const [nearest] = placed.filter(({ row, start, end }) =>
          row === Math.floor(count - cursor.y) && start <= cursor.time + cursor.reach &&
          end >= cursor.time - cursor.reach).sort((a, b) => distance(a) - distance(b));
        reading.textContent = nearest ? describe(nearest) : "";
      }
    },
  };
}
