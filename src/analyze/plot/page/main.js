// Builds the charts, and links their zoom, cursor and theme.

/** The pointer reads a peak that is this many pixels away. */
const POINTER_REACH = 3;
const KEY_STEPS = 50;
/** The pixels that half of the last time label may need beyond a chart. */
const TIME_LABEL_OVERHANG = 28;

/** @type {Chart[]} */
const charts = [];
/** @type {Interval} */
let view = [picture.start, picture.end];
const placeNotes = addNotes(zoom);
const flameGraph = showFlame(updateReset);

function updateReset() {
  const isChanged = view[0] > picture.start || view[1] < picture.end || flameGraph.isChanged() ||
    charts.some(({ graph }) => graph.isZoomed("y"));
  // A button that is disabled outright would lose the keyboard's focus.
  byId("reset").setAttribute("aria-disabled", String(!isChanged));
}

/**
 * @param {Interval} range
 * @param {Dygraph | null} [leader] the chart that already shows it
 */
function zoom(range, leader = null) {
  view = range;
  for (const { graph } of charts.filter((chart) => chart.graph !== leader)) {
    graph.updateOptions({ dateWindow: [...range], valueRange: null });
  }
  charts.forEach(({ drawing }) => drawing.describe && drawing.describe(range));
  placeNotes(range);
  updateReset();
}

function reset() {
  flameGraph.reset();
  zoom([picture.start, picture.end]);
  showCursor(null);
}

/** @param {Dygraph} graph */
function followChart(graph) {
  const [from, to] = graph.xAxisRange();
  if (from !== view[0] || to !== view[1]) {
    zoom([from, to], graph);
  }
  updateReset();
  const area = graph.getArea();
  if (area.w > 0) {
    byId("notes").style.setProperty("--left", `${area.x}px`);
    byId("notes").style.setProperty("--right", `calc(100% - ${area.x + area.w}px)`);
  }
}

/** @param {Cursor | null} cursor */
function showCursor(cursor) {
  const shown = cursor && cursor.time >= view[0] && cursor.time <= view[1] ? cursor : null;
  charts.forEach((chart) => chart.drawing.read(shown, shown !== null && shown.chart === chart));
  byId("moment").textContent = shown ? formatTime(shown.time, (view[1] - view[0]) / 500) : "";
  const { style } = byId("history");
  style.setProperty("--cursor", shown && `${shown.chart.graph.toDomXCoord(shown.time)}px`);
  style.setProperty("--cursor-width", shown && "1px");
}

/** @param {Chart} chart */
function followPointer(chart) {
  const { element, graph } = chart;
  element.addEventListener("mousemove", (event) => {
    const box = element.getBoundingClientRect();
    showCursor({
      chart,
      time: graph.toDataXCoord(event.clientX - box.left),
      reach: POINTER_REACH * (view[1] - view[0]) / graph.getArea().w,
      y: graph.toDataYCoord(event.clientY - box.top),
    });
  });
  element.addEventListener("mouseleave", () => showCursor(null));
  element.addEventListener("dblclick", () => zoom([picture.start, picture.end]));
}

/**
 * Shows that much time about a centre, as far as the picture goes.
 * @param {number} centre
 * @param {number} length
 */
function zoomAbout(centre, length) {
  if (length >= picture.end - picture.start) {
    zoom([picture.start, picture.end]);
  } else if (length > 1e-5) {
    const from = Math.min(Math.max(centre - length / 2, picture.start), picture.end - length);
    zoom([from, from + length]);
  }
}

/**
 * Each step of the cursor reads all the time up to the next, so that it passes over no peak.
 * @param {Chart} chart
 * @param {number} rows of a heat map, or 0
 */
function followKeys(chart, rows) {
  let time = NaN;
  let row = 0;
  const show = () => {
    const reach = (view[1] - view[0]) / KEY_STEPS / 2;
    time = Number.isNaN(time) ? (view[0] + view[1]) / 2 : time;
    time = Math.min(Math.max(time, view[0] + reach), view[1] - reach);
    row = Math.max(Math.min(row, rows - 1), 0);
    showCursor({ chart, time, reach, y: rows - row - 0.5 });
  };
  chart.element.onkeydown = (event) => {
    const length = view[1] - view[0];
    const across = Number(event.key === "ArrowRight") - Number(event.key === "ArrowLeft");
    const down = Number(event.key === "ArrowDown") - Number(event.key === "ArrowUp");
    if (event.ctrlKey || event.metaKey || event.altKey) {
      return;
    } else if (across && event.shiftKey) {
      zoomAbout(view[0] + length / 2 + across * length / 4, length);
    } else if (across || (down && rows > 0)) {
      time += across * length / KEY_STEPS;
      row += down;
    } else if (["+", "=", "-"].includes(event.key)) {
      zoomAbout(Number.isNaN(time) ? view[0] + length / 2 : time,
        event.key === "-" ? 2 * length : length / 2);
    } else {
      return;
    }
    event.preventDefault();
    show();
  };
  chart.element.onfocus = () => chart.element.matches(":focus-visible") && show();
  chart.element.onblur = () => showCursor(null);
}

/** One finger scrolls the page, and a tap reads a chart. Two fingers zoom it. */
function interactionModel() {
  const usual = Dygraph.defaultInteractionModel;
  /** @type {(handle: TouchHandler) => TouchHandler} */
  const withTwoFingers = (handle) => (event, graph, context) => {
    if (event.touches.length > 1) {
      handle(event, graph, context);
    }
  };
  return {
    ...usual,
    touchstart: withTwoFingers(usual.touchstart),
    touchmove: withTwoFingers(usual.touchmove),
  };
}

/** @param {Drawing} drawing */
function themedOptions(drawing) {
  const colours = { gridLineColor: themeValue("rule"), axisLineColor: themeValue("muted") };
  return { ...colours, ...drawing.options() };
}

/** The same for every chart, so that their times line up. */
function axisLabelWidth() {
  const names = picture.panels.flatMap((panel) => (panel.heat ? panel.heat.rows : []))
    .concat(byId("notes").children.length > 0 ? picture.lanes.map(({ name }) => name) : []);
  return Math.min(Math.max(72, ...names.map((name) => 7 * name.length + 4)), 200);
}

/**
 * @param {Panel} panel
 * @param {HTMLElement} keys
 */
function chooseDrawing(panel, keys) {
  if (panel.heat) {
    return panel.bars ? timelineDrawing(panel.heat.rows, panel.bars, keys)
      : heatDrawing(panel, panel.heat, keys);
  }
  return panel.stacked ? stackDrawing(panel, keys) : lineDrawing(panel, keys);
}

/**
 * @param {HTMLElement} parent
 * @param {Panel} panel
 */
function addChart(parent, panel) {
  const figure = addElement(parent, "section", "panel");
  const heading = addElement(figure, "div", "heading");
  // The other units stand beside each number.
  addElement(heading, "h2", "", panel.title + (panel.measure.scale === "cpus" ? " (CPUs)" : ""));
  const keys = addElement(heading, "div", "keys");
  const drawing = chooseDrawing(panel, keys);
  const plot = addElement(figure, "div", "plot");
  const element = addElement(plot, "div", "chart");
  element.style.height = `${drawing.height}px`;
  element.tabIndex = 0;
  element.setAttribute("role", "application");
  element.setAttribute("aria-label", panel.bars ? panel.title
    : `${panel.title}, highest ${formatValue(panel.measure, panel.peak)}`);
  element.addEventListener("focus", () => keys.setAttribute("aria-live", "polite"));
  element.addEventListener("blur", () => keys.removeAttribute("aria-live"));
  addElement(plot, "div", "cursor");

  const graph = new Dygraph(element, drawing.rows, {
    labels: drawing.rows[0].map((_, index) => `column${index}`),
    dateWindow: [...view],
    legend: "never",
    interactionModel: interactionModel(),
    rightGap: TIME_LABEL_OVERHANG,
    customBars: true,
    connectSeparatedPoints: true,
    includeZero: true,
    panEdgeFraction: 1e-9,
    highlightCircleSize: 0,
    axisLabelFontSize: 12,
    xAxisHeight: AXIS_HEIGHT,
    gridLineWidth: 1,
    axisLineWidth: 1,
    drawCallback: followChart,
    /** @type {typeof paintNotes} */
    underlayCallback: (context, area, dygraph) => {
      if (drawing.paint) {
        drawing.paint(context, dygraph);
      }
      paintNotes(context, area, dygraph);
    },
    ...themedOptions(drawing),
    axes: {
      // dygraphs moves a label that passes the edge. These have no width: page.css centres them.
      x: { ticker: timeTicks, drawGrid: false, axisLabelWidth: 0 },
      y: { ...drawing.valueAxis, axisLabelWidth: axisLabelWidth() },
    },
  });
  const chart = { graph, drawing, element };
  followPointer(chart);
  followKeys(chart, panel.heat ? panel.heat.rows.length : 0);
  charts.push(chart);
  if (drawing.describe) {
    drawing.describe(view);
  }
}

/** A chart needs its width, so those that are folded away are drawn when first shown. */
function addCharts() {
  picture.panels.filter(({ minor }) => !minor).forEach((panel) => addChart(byId("charts"), panel));
  const folded = picture.panels.filter(({ minor }) => minor);
  const more = byId("more");
  more.hidden = folded.length === 0;
  more.children[0].textContent = `${folded.length} more chart${folded.length > 1 ? "s" : ""}`;
  more.ontoggle = () => {
    folded.splice(0).forEach((panel) => addChart(more, panel));
    fitCharts();
  };
}

function fitCharts() {
  charts.forEach(({ graph }) => graph.resize());
}

function redrawCharts() {
  charts.forEach(({ graph, drawing }) => graph.updateOptions(themedOptions(drawing)));
}

/** Each key hides and shows its run. The last run that is shown stays. */
function addLegend() {
  picture.lanes.forEach((lane, index) => {
    const key = addKey(byId("legend"), lane.label, index, "button");
    key.title = "Hide or show this run";
    key.setAttribute("aria-pressed", "true");
    key.onclick = () => {
      if (!hiddenLanes.delete(index) && hiddenLanes.size + 1 < picture.lanes.length) {
        hiddenLanes.add(index);
      }
      key.setAttribute("aria-pressed", String(!hiddenLanes.has(index)));
      redrawCharts();
      zoom(view);
    };
  });
  addElement(byId("legend"), "span", "aside", "Click a run to hide it.");
}

/** Paper is light, narrow and finer than a screen. */
function followMedium() {
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  const { classList } = document.documentElement;
  let dark = prefersDark.matches;
  /** @param {boolean} printing */
  const apply = (printing) => {
    classList.toggle("printing", printing);
    charts.forEach(({ graph }) => graph.updateOptions({ pixelRatio: printing ? 3 : null }, true));
    fitCharts();
    classList.toggle("dark", dark && !printing);
    redrawCharts();
  };
  /** @param {boolean} wanted */
  const choose = (wanted) => {
    dark = wanted;
    apply(classList.contains("printing"));
  };
  choose(dark);
  prefersDark.onchange = () => choose(prefersDark.matches);
  byId("theme").hidden = false;
  byId("theme").onclick = () => choose(!dark);
  addEventListener("beforeprint", () => apply(true));
  addEventListener("afterprint", () => apply(false));
}

function start() {
  followMedium();
  document.querySelectorAll(".request code").forEach(addCopyButton);
  document.querySelectorAll(".site").forEach(linkAddresses);
  if (byId("jobs")) {
    showJobs(JSON.parse(byId("job-list").textContent || ""));
  }
  byId("reset").onclick = reset;
  addEventListener("keydown", (event) => {
    document.body.classList.add("keyboard");
    if (event.key === "Escape") {
      reset();
    }
  });
  addEventListener("pointerdown", () => document.body.classList.remove("keyboard"));

  for (const caption of [`${picture.subtitle}.`, ...picture.captions]) {
    addElement(byId("captions"), "p", "", caption);
  }
  if (picture.lanes.length > 1) {
    addLegend();
  }
  byId("explorer").hidden = picture.panels.length === 0 && picture.flame.ns === 0;
  byId("history").hidden = picture.panels.length === 0;
  addCharts();
  placeNotes(view);
  // The charts may have made the page long enough for a scroll bar, which narrows it.
  fitCharts();
}

start();
