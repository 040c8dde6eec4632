// What html.c writes into the page, and the part of dygraphs that the page uses.

/** Times are in seconds. A span without a low and a high holds one value. */
type Span = [start: number, end: number, mean: number, low?: number, high?: number];
type Note = [start: number, end: number, text: string];
type Measure = { scale: "cpus" | "count" | "number" | "metric" | "binary"; unit: string };
/** A total counts each stack once. What is no function has a kind, such as "program". */
type FlameName = [name: string, totalNs: number, kind?: string];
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
  /** Times are then what the local clock showed, in seconds since 1970. */
  byDate?: boolean;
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

type TouchHandler = (event: TouchEvent, graph: Dygraph, context: object) => void;

declare class Dygraph {
  static defaultInteractionModel: Record<"touchstart" | "touchmove", TouchHandler>;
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
  /** Fits the figures in the heading to the time in view. */
  describe?: (range: Interval) => void;
  /** Shows the values at the cursor, or none. */
  read: (cursor: Cursor | null, isOver: boolean) => void;
}

interface Chart { graph: Dygraph; drawing: Drawing; element: HTMLElement }

/** `reach` is in seconds, to either side; `y` is on the axis of `chart`. */
interface Cursor { chart: Chart; time: number; reach: number; y: number }

/** Adds a note's element, and gives what places it. */
type AddNote = (strip: HTMLElement, note: Note, isLast: boolean) => () => void;

interface CallNode {
  entry: FlameName;
  ns: number;
  isShort: boolean;
  parent: CallNode | null;
  children: CallNode[];
}

interface FlameGraph { isChanged: () => boolean; reset: () => void }

/** What list_page.c writes. */
type Cell = string | [text: string, value: number];
type Severity = "error" | "warning" | "note";
type Finding = [title: string, severity: Severity, text: string, remedy: string, note: string];

interface Job {
  cells: Cell[];
  failed: boolean;
  findings: Finding[];
  request?: [label: string, words: string];
  reasons: [label: string, text: string][];
  facts: [label: string, text: string][];
  /** These two are the page's. `text` is all that a search looks at. */
  isOpen?: boolean;
  text?: string;
}

/** The last column is the result. */
interface JobList { columns: [heading: string, filter: string][]; jobs: Job[] }

interface JobColumn {
  heading: string;
  filter: string;
  isNumber: boolean;
  fallsFirst: boolean;
  /** For each job, what it sorts by; NaN if that is not known. */
  keys: () => number[];
  /** The choices of the filter that the job fits. */
  values: (job: Job) => string[];
  fill: (cell: HTMLElement, job: Job) => void;
}
