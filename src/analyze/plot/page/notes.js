// Phases, pauses and signals: their strip above the charts, and their lines across each chart.

/** More lines than this would hide a chart. */
const MOMENTS_MAX = 48;

/**
 * The name of the theme's colour for a lane's notes.
 * @param {number} lane
 * @param {string} whenAlone
 */
function laneColour(lane, whenAlone) {
  return picture.lanes.length > 1 ? `line${lane}` : whenAlone;
}

/**
 * @param {Note[]} notes
 * @param {string} colour
 * @param {(strip: HTMLElement, note: Note, isLast: boolean) => void} add
 */
function addLane(notes, colour, add) {
  if (notes.length > 0) {
    const strip = addElement(byId("notes"), "div", "lane");
    strip.style.setProperty("--colour", `var(--${colour})`);
    notes.forEach((note, index) => add(strip, note, index === notes.length - 1));
  }
}

/**
 * @param {Interval} range the times in view
 * @param {(range: Interval) => void} zoom
 */
function showNotes([from, to], zoom) {
  /** @param {number} time */
  const percent = (time) => 100 * Math.min(Math.max((time - from) / (to - from), 0), 1);
  /** @param {number} time */
  const when = (time) => formatTime(time, 0.001);
  /** @type {(className: string) => (strip: HTMLElement, note: Note) => void} */
  const stretchOf = (className) => (strip, [start, end, text]) => {
    const stretch = addElement(strip, "button", className, text);
    stretch.hidden = end < from || start > to;
    stretch.title = `${text}: ${when(start)} to ${when(end)}`;
    stretch.style.left = `${percent(start)}%`;
    stretch.style.width = `${percent(end) - percent(start)}%`;
    stretch.onclick = () => end > start && zoom([start, end]);
  };
  byId("notes").textContent = "";
  picture.lanes.forEach((lane, index) => {
    addLane(lane.phases, laneColour(index, "muted"), stretchOf("phase"));
    addLane(lane.pauses, laneColour(index, "muted"), stretchOf("pause"));
    addLane(lane.signals, laneColour(index, "signal"), (strip, [start, end, name], isLast) => {
      const hasRoom = isLast || end > to;
      const late = hasRoom && percent(start) > 94;
      const signal = addElement(strip, "span", late ? "signal late" : "signal", name);
      signal.hidden = start < from || start > to;
      signal.title = `${name} at ${when(start)}`;
      signal.style.left = `${percent(start)}%`;
      signal.style.maxWidth = hasRoom ? "" : `${percent(end) - percent(start)}%`;
    });
  });
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Area} area
 * @param {Dygraph} graph
 */
function paintNotes(context, area, graph) {
  const [from, to] = graph.xAxisRange();
  /**
   * @param {Note[]} notes
   * @param {string} colour
   */
  const paintMoments = (notes, colour) => {
    const visible = notes.filter(([start]) => start >= from && start <= to);
    context.strokeStyle = themeValue(colour);
    context.beginPath();
    for (const [start] of visible.length <= MOMENTS_MAX ? visible : []) {
      const x = Math.floor(graph.toDomXCoord(start)) + 0.5;
      context.moveTo(x, area.y);
      context.lineTo(x, area.y + area.h);
    }
    context.stroke();
  };

  context.save();
  context.setLineDash([3, 3]);
  picture.lanes.forEach((lane, index) => {
    context.fillStyle = themeValue(laneColour(index, "muted"));
    context.globalAlpha = 0.15;
    for (const [start, end] of lane.pauses) {
      const left = Math.max(graph.toDomXCoord(start), area.x);
      const width = Math.min(graph.toDomXCoord(end), area.x + area.w) - left;
      context.fillRect(left, area.y, Math.max(width, 0), area.h);
    }
    context.globalAlpha = 0.7;
    paintMoments(picture.lanes.length > 1 ? [] : lane.phases, "muted");
    paintMoments(lane.signals, laneColour(index, "signal"));
  });
  context.restore();
}
