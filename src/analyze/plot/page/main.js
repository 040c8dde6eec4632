// Builds the page, and links the charts' zoom, cursor and theme.

/** @type {Chart[]} */
const charts = [];
/** @type {Interval} */
let view = [picture.start, picture.end];

/**
 * @param {Interval} range
 * @param {Dygraph | null} [leader] the chart that already shows it
 */
function zoom(range, leader = null) {
  view = range;
  for (const { graph } of charts.filter((chart) => chart.graph !== leader)) {
    graph.updateOptions({ dateWindow: [...range], valueRange: null });
  }
  /** @type {HTMLButtonElement} */ (byId("reset")).disabled =
    range[0] <= picture.start && range[1] >= picture.end;
  showNotes(range, zoom);
}

/** @param {Dygraph} graph */
function followChart(graph) {
  const [from, to] = graph.xAxisRange();
  if (from !== view[0] || to !== view[1]) {
    zoom([from, to], graph);
  }
  const area = graph.getArea();
  byId("notes").style.setProperty("--left", `${area.x}px`);
  byId("notes").style.setProperty("--right", `calc(100% - ${area.x + area.w}px)`);
}

/**
 * @param {Chart} over
 * @param {MouseEvent | null} event null once the pointer has left
 */
function moveCursor(over, event) {
  const box = over.element.getBoundingClientRect();
  const time = event ? over.graph.toDataXCoord(event.clientX - box.left) : NaN;
  const shown = time >= view[0] && time <= view[1] ? time : null;
  const y = event && over.graph.toDataYCoord(event.clientY - box.top);
  charts.forEach((chart) => chart.drawing.read(shown, chart === over ? y : null));
  byId("moment").textContent = shown === null ? "" : formatTime(shown, (view[1] - view[0]) / 500);
  byId("charts").style.setProperty(
    "--cursor", shown === null ? null : `${over.graph.toDomXCoord(shown)}px`);
}

/** @param {Drawing} drawing */
function themedOptions(drawing) {
  const colours = { gridLineColor: themeValue("rule"), axisLineColor: themeValue("muted") };
  return { ...colours, ...drawing.options() };
}

/** The same for every chart, so that their times line up. */
function axisLabelWidth() {
  const names = picture.panels.flatMap((panel) => (panel.heat ? panel.heat.rows : []));
  return Math.min(Math.max(80, ...names.map((name) => 7 * name.length + 4)), 160);
}

/** @param {Panel} panel */
function addChart(panel) {
  const figure = addElement(byId("charts"), "section", "panel");
  const heading = addElement(figure, "div", "heading");
  // The other units stand beside each number.
  addElement(heading, "h2", "", panel.title + (panel.measure.scale === "cpus" ? " (CPUs)" : ""));
  const keys = addElement(heading, "div", "keys");
  const drawing = panel.heat ? heatDrawing(panel, panel.heat, keys) : lineDrawing(panel, keys);
  const plot = addElement(figure, "div", "plot");
  const element = addElement(plot, "div", "chart");
  element.style.height = `${drawing.height}px`;
  addElement(plot, "div", "cursor");

  const graph = new Dygraph(element, drawing.rows, {
    labels: drawing.rows[0].map((_, index) => `column${index}`),
    legend: "never",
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
      x: { ticker: timeTicks, drawGrid: false, axisLabelWidth: 96 },
      y: { ...drawing.valueAxis, axisLabelWidth: axisLabelWidth() },
    },
  });
  const chart = { graph, drawing, element };
  element.addEventListener("mousemove", (event) => moveCursor(chart, event));
  element.addEventListener("mouseleave", () => moveCursor(chart, null));
  charts.push(chart);
}

/** @param {boolean} dark */
function setTheme(dark) {
  document.documentElement.classList.toggle("dark", dark);
  charts.forEach(({ graph, drawing }) => graph.updateOptions(themedOptions(drawing)));
}

function start() {
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  setTheme(prefersDark.matches);
  prefersDark.onchange = () => setTheme(prefersDark.matches);
  byId("theme").onclick = () => setTheme(!document.documentElement.classList.contains("dark"));
  byId("reset").onclick = () => zoom([picture.start, picture.end]);

  byId("title").textContent = picture.title;
  byId("subtitle").textContent = picture.subtitle;
  picture.captions.forEach((caption) => addElement(byId("captions"), "p", "", caption));
  if (picture.lanes.length > 1) {
    picture.lanes.forEach((lane, index) => addKey(byId("legend"), lane.label, index));
  }
  byId("history").hidden = picture.panels.length === 0;
  showFlame();
  picture.panels.forEach(addChart);
  showNotes(view, zoom);
  // The charts may have made the page long enough for a scroll bar, which narrows it.
  dispatchEvent(new Event("resize"));
}

start();
