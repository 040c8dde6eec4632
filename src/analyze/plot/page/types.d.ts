// What html.c writes into the page, and the part of dygraphs that the page uses.

/** Times are in seconds. A span without a low and a high holds one value. */
type Span = [start: number, end: number, mean: number, low?: number, high?: number];
type Note = [start: number, end: number, text: string];
type Measure = { scale: "cpus" | "count" | "number" | "metric" | "binary"; unit: string };
/** A total counts each stack once. It is 0 for what is no function, such as a program. */
type FlameName = [name: string, totalNs: number];
/** Nodes count from 1, after the root. A short one may lack time that it had when it was narrow. */
type FlameNode = [parent: number, name: number, ns: number, isShort?: boolean];
type Bar = [row: number, colour: number, start: number, end: number, text: string];
type Interval = [number, number];

interface Line { label: string; colour: number; stretches: Span[][] }
interface Heat { columns: number; rows: string[]; values: (number | null)[] }
interface Flame { ns: number; names: FlameName[]; nodes: FlameNode[] }
interface Lane { name: string; label: string; phases: Note[]; pauses: Note[]; signals: Note[] }

interface Panel {
  title: string;
  measure: Measure;
  peak: number;
  minor: boolean;
  spread: boolean;
  lines: Line[];
  heat: Heat | null;
  stacked?: boolean;
  /** A timeline's, on the rows of `heat`. */
  bars?: Bar[];
}

interface Picture {
  start: number;
  end: number;
  title: string;
  subtitle: string;
  captions: string[];
  lanes: Lane[];
  panels: Panel[];
  flame: Flame;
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
  updateOptions(options: object, blockRedraw?: boolean): void;
  resize(): void;
  isZoomed(axis: "x" | "y"): boolean;
  getArea(): Area;
  xAxisRange(): Interval;
  toDomXCoord(x: number): number;
  toDomYCoord(y: number): number;
  toDataXCoord(x: number): number;
  toDataYCoord(y: number): number;
}

/** What tells one kind of chart from another. */
interface Drawing {
  rows: Row[];
  height: number;
  /** For dygraphs, in the theme now in force. */
  options: () => object;
  valueAxis: object;
  paint?: (context: CanvasRenderingContext2D, graph: Dygraph) => void;
  /** Shows the values at the cursor, or none. */
  read: (cursor: Cursor | null, isOver: boolean) => void;
}

interface Chart { graph: Dygraph; drawing: Drawing; element: HTMLElement }

/** `reach` is in seconds, to either side; `y` is on the axis of `chart`. */
interface Cursor { chart: Chart; time: number; reach: number; y: number }

/** Adds a note's element, and gives what places it. */
type AddNote = (strip: HTMLElement, note: Note, isLast: boolean) => () => void;

interface CallNode {
  name: string;
  totalNs: number;
  ns: number;
  isShort: boolean;
  parent: CallNode | null;
  children: CallNode[];
}

interface FlameGraph { isChanged: () => boolean; reset: () => void }
