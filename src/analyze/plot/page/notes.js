// Phases, pauses and signals: their strip above the charts, and their lines across each chart.

/** More lines than this would hide a chart. */
const MOMENTS_MAX = 48;
/** More strips than this scroll away with the page. */
const PINNED_STRIPS_MAX = 3;
/** Hundreds of narrow phases must not stand between the keyboard and the charts. */
const TAB_STOP_PERCENT_MIN = 1;

/**
 * The name of the theme's colour for a lane's notes.
 * @param {number} lane
 * @param {string} whenAlone
 */
function laneColour(lane, whenAlone) {
  return picture.lanes.length > 1 ? `line${lane}` : whenAlone;
}

/**
 * Adds the strips. Their elements last, so that one with the focus keeps it through a zoom.
 * @param {(range: Interval) => void} zoom
 * @returns {(range: Interval) => void} places them for the times in view
 */
function addNotes(zoom) {
  /** @type {Interval} */
  let [from, to] = [picture.start, picture.end];
  /** @type {(() => void)[]} */
  const placers = [];
  /** @param {number} time */
  const percent = (time) => 100 * Math.min(Math.max((time - from) / (to - from), 0), 1);
  /** @param {number} time */
  const when = (time) => formatTime(time, 0.001);

  /** @type {(className: string) => AddNote} */
  const stretchOf = (className) => (strip, [start, end, text]) => {
    const stretch = addElement(strip, "button", className, text);
    stretch.title = `${text}: ${when(start)} to ${when(end)}`;
    stretch.onclick = () => end > start && zoom([start, end]);
    return () => {
      const width = percent(end) - percent(start);
      stretch.hidden = (end < from || start > to) && stretch !== document.activeElement;
      stretch.tabIndex = width >= TAB_STOP_PERCENT_MIN ? 0 : -1;
      stretch.style.left = `${percent(start)}%`;
      stretch.style.width = `${width}%`;
    };
  };
  /** @type {AddNote} */
  const addSignal = (strip, [start, end, name], isLast) => {
    const signal = addElement(strip, "span", "signal", name);
    signal.title = `${name} at ${when(start)}`;
    return () => {
      const hasRoom = isLast || end > to;
      signal.classList.toggle("late", hasRoom && percent(start) > 90);
      signal.hidden = start < from || start > to;
      signal.style.left = `${percent(start)}%`;
      signal.style.maxWidth = hasRoom ? "" : `${percent(end) - percent(start)}%`;
    };
  };
  /** @type {(lane: number, notes: Note[], whenAlone: string, add: AddNote) => void} */
  const addLane = (lane, notes, whenAlone, add) => {
    if (notes.length > 0) {
      const strip = addElement(byId("notes"), "div", "lane");
      strip.dataset.run = picture.lanes[lane].name;
      strip.style.setProperty("--colour", `var(--${laneColour(lane, whenAlone)})`);
      placers.push(() => { strip.hidden = hiddenLanes.has(lane); });
      placers.push(...notes.map((note, index) => add(strip, note, index === notes.length - 1)));
    }
  };

  picture.lanes.forEach((lane, index) => {
    addLane(index, lane.phases, "muted", stretchOf("phase"));
    addLane(index, lane.pauses, "muted", stretchOf("pause"));
    addLane(index, lane.signals, "signal", addSignal);
  });
  byId("notes").classList.toggle("pinned", byId("notes").children.length <= PINNED_STRIPS_MAX);
  return (range) => {
    [from, to] = range;
    placers.forEach((place) => place());
  };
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
    if (hiddenLanes.has(index)) {
      return;
    }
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
