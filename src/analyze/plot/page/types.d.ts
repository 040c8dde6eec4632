// What html.c writes into the page, and the part of dygraphs that the page uses.

/** Times are in seconds. A span without a low and a high holds one value. */
type Span = [start: number, end: number, mean: number, low?: number, high?: number];
type Note = [start: number, end: number, text: string];
type Measure = { scale: "cpus" | "count" | "number" | "metric" | "binary"; unit: string };
type FlameNode = [parent: number, name: string, ns: number];
type Interval = [number, number];

interface Line { label: string; colour: number; stretches: Span[][] }
interface Heat { columns: number; rows: string[]; values: (number | null)[] }
interface Panel { title: string; measure: Measure; peak: number; lines: Line[]; heat: Heat | null }
interface Lane { label: string; phases: Note[]; pauses: Note[]; signals: Note[] }

interface Picture {
  start: number;
  end: number;
  title: string;
  subtitle: string;
  captions: string[];
  lanes: Lane[];
  panels: Panel[];
  flame: FlameNode[];
}

interface Area { x: number; y: number; w: number; h: number }
interface Tick { v: number; label: string }
type Row = [number, ...(number[] | null)[]];

interface PlotterEvent {
  drawingContext: CanvasRenderingContext2D;
  plotArea: Area;
  color: string;
  /** y_top and y_bottom are fractions of the area's height, from its top. */
  points: { yval: number | null; canvasx: number; y_top: number; y_bottom: number }[];
}

declare class Dygraph {
  static Plotters: Record<"errorPlotter" | "linePlotter", (event: PlotterEvent) => void>;
  constructor(element: HTMLElement, rows: Row[], options: object);
  updateOptions(options: object): void;
  getArea(): Area;
  xAxisRange(): Interval;
  toDomXCoord(x: number): number;
  toDomYCoord(y: number): number;
  toDataXCoord(x: number): number;
  toDataYCoord(y: number): number;
}

/** What tells a chart of lines from a heat map. */
interface Drawing {
  rows: Row[];
  height: number;
  /** For dygraphs, in the theme now in force. */
  options: () => object;
  valueAxis: object;
  paint?: (context: CanvasRenderingContext2D, graph: Dygraph) => void;
  /** Shows the values at a time, or none; `y` is given if the pointer is over this chart. */
  read: (time: number | null, y: number | null) => void;
}

interface Chart { graph: Dygraph; drawing: Drawing; element: HTMLElement }
