// The flame graph: callers above their callees, each as wide as its share of the samples.

const FRAME_HEIGHT = 20;
/** A frame narrower than this share of the view is drawn only once its caller is widened. */
const FRAME_SHARE_MIN = 0.001;
const NAMED_SHARE_MIN = 0.025;
/** At first, the graph ends soon after its last frame with a name, and within this many levels. */
const LEVELS_SHOWN = 32;
const MATCHES_LISTED = 5;

function buildCallTree() {
  const { ns: allNs, names, nodes } = picture.flame;
  /** @type {CallNode[]} */
  const tree = [{ entry: ["all", 0], ns: allNs, isShort: false, parent: null, children: [] }];
  for (const [parentIndex, nameIndex, ns, isShort = false] of nodes) {
    const node = { entry: names[nameIndex], ns, isShort, parent: tree[parentIndex], children: [] };
    tree.push(node);
    node.parent.children.push(node);
  }
  tree.forEach((node) => node.children.sort((a, b) => b.ns - a.ns));
  return tree[0];
}

/**
 * A warm colour that a function keeps wherever it appears.
 * @param {string} name
 */
function hueOf(name) {
  const hash = [...name].reduce((sum, character) => (sum * 31 + character.charCodeAt(0)) % 4099, 7);
  return 2 + hash * 19 % 46;
}

/** @param {number} ns */
function describeTime(ns) {
  return `${significant(ns / 1e9, 3)} s, ${(100 * ns / picture.flame.ns).toFixed(1)}%`;
}

/** @param {CallNode} node */
function describeFrame(node) {
  const here = `${node.isShort ? "at least " : ""}${describeTime(node.ns)}`;
  const [name, totalNs] = node.entry;
  const everywhere = totalNs > node.ns ? ` here; ${describeTime(totalNs)} in all` : "";
  return `${here}${everywhere}: ${name}`;
}

/**
 * The names that hold the text. Failing those, it may be a row of the profile's table, which puts
 * a library or the function's first line after the name: "dot (libblas.so)", "work (a.py:6)".
 * @param {string} typed
 */
function findNames(typed) {
  const text = typed.trim().toLowerCase().replace(/\.\.\.$/, "");
  /** @param {(name: string) => boolean} fits */
  const select = (fits) => picture.flame.names.filter(([name]) => fits(name.toLowerCase()))
    .sort((a, b) => b[1] - a[1]);
  const found = text ? select((name) => name.includes(text)) : [];
  const [, bare, file] = text.match(/^(.*\S)\s+[([]([^:]*)/) || [];
  const isRow = bare && (found.length === 0 || /:\d+\)$/.test(text));
  return isRow ? select((name) => name === bare || name.startsWith(`${bare} (${file}`)) : found;
}

/**
 * The time under any of the functions. Each one's total is exact, but the tree lacks its narrowest
 * frames, so how far several overlap may be known only within bounds.
 * @param {CallNode} root
 * @param {FlameName[]} found by falling total
 */
function describeMatches(root, found) {
  if (found.length === 0) {
    return "Nothing matches.";
  }
  let inTree = 0;
  const undrawn = new Map(found.map((entry) => [entry, entry[1]]));
  const pending = [{ node: root, isCounted: false }];
  for (const { node, isCounted } of pending) {
    const matches = undrawn.has(node.entry);
    inTree += matches && !isCounted ? node.ns : 0;
    pending.push(...node.children.map(
      (child) => ({ node: child, isCounted: isCounted || matches })));
    if (matches && !ancestorsOf(node).some((up) => up.entry === node.entry)) {
      undrawn.set(node.entry, Number(undrawn.get(node.entry)) - node.ns);
    }
  }
  const least = Math.max(inTree, found[0][1]);
  const most = Math.min([...undrawn.values()].reduce((sum, ns) => sum + ns, inTree), root.ns);
  return `Matches: ${most - least > root.ns / 2000 ? "at least " : ""}${describeTime(least)}`;
}

/**
 * From the root down.
 * @param {CallNode} node
 */
function ancestorsOf(node) {
  const ancestors = [];
  for (let up = node.parent; up; up = up.parent) {
    ancestors.push(up);
  }
  return ancestors.reverse();
}

/**
 * @param {() => void} onChange
 * @returns {FlameGraph}
 */
function showFlame(onChange) {
  const root = buildCallTree();
  const search = /** @type {HTMLInputElement} */ (byId("search"));
  const flame = byId("flame");
  /** @type {Map<CallNode, HTMLElement>} */
  const drawn = new Map();
  let widened = root;
  let chosen = root;
  let showsAllLevels = false;
  let summary = "";
  /** @type {Set<FlameName>} */
  let matches = new Set();

  const showSummary = () => { byId("frame").textContent = summary; };

  /** @type {(node: CallNode, depth: number, left: number, width: number) => HTMLElement} */
  const addFrame = (node, depth, left, width) => {
    const [name] = node.entry;
    const text = width >= NAMED_SHARE_MIN ? name : "";
    const frame = addElement(flame, "div", matches.has(node.entry) ? "match" : "", text);
    frame.style.cssText = `top: ${depth * FRAME_HEIGHT}px; left: ${100 * left}%; ` +
      `width: ${100 * width}%; --hue: ${hueOf(name)}`;
    frame.title = describeFrame(node);
    frame.onmouseenter = () => { byId("frame").textContent = frame.title; };
    frame.onclick = () => widen(node);
    drawn.set(node, frame);
    return frame;
  };

  function draw() {
    flame.textContent = "";
    drawn.clear();
    const ancestors = ancestorsOf(widened);
    ancestors.forEach((node, depth) => addFrame(node, depth, 0, 1).classList.add("ancestor"));
    const pending = [{ node: widened, depth: ancestors.length, left: 0 }];
    for (const { node, depth, left } of pending) {
      let childLeft = left;
      for (const child of node.children.filter(({ ns }) => ns / widened.ns >= FRAME_SHARE_MIN)) {
        pending.push({ node: child, depth: depth + 1, left: childLeft });
        childLeft += child.ns / widened.ns;
      }
    }
    const named = pending.filter(({ node }) => node.ns >= widened.ns * NAMED_SHARE_MIN);
    const depthShown = showsAllLevels ? Infinity
      : Math.min(named[named.length - 1].depth + 3, ancestors.length + LEVELS_SHOWN);
    for (const { node, depth, left } of pending.filter((frame) => frame.depth < depthShown)) {
      addFrame(node, depth, left, node.ns / widened.ns);
    }
    const levels = pending[pending.length - 1].depth + 1;
    flame.style.height = `${Math.min(levels, depthShown) * FRAME_HEIGHT}px`;
    byId("deeper").hidden = levels <= depthShown;
    byId("deeper").textContent = `Show all ${levels} levels`;
    showSummary();
  }

  /** @param {CallNode} node */
  function choose(node) {
    flame.querySelectorAll(".chosen").forEach((frame) => frame.classList.remove("chosen"));
    chosen = node;
    const frame = /** @type {HTMLElement} */ (drawn.get(node));
    frame.classList.add("chosen");
    byId("frame").textContent = frame.title;
    return frame;
  }

  /** @param {CallNode} node */
  function widen(node) {
    widened = node;
    draw();
    choose(node);
    onChange();
  }

  function find() {
    const found = findNames(search.value);
    matches = new Set(found);
    summary = search.value.trim()
      ? describeMatches(root, found)
      : "CPU time by call stack, whatever the charts' zoom. Click a function to widen it, " +
        "or use the arrows and Enter.";
    byId("matches").textContent = "";
    for (const [name, totalNs, kind] of found.slice(0, MATCHES_LISTED)) {
      addElement(byId("matches"), "li", "",
        `${describeTime(totalNs)}: ${name}${kind ? ` (the ${kind})` : ""}`);
    }
    if (found.length > MATCHES_LISTED) {
      addElement(byId("matches"), "li", "aside", `and ${found.length - MATCHES_LISTED} more`);
    }
    draw();
  }

  flame.onkeydown = (event) => {
    const siblings = chosen.parent ? chosen.parent.children : [];
    /** @type {Record<string, CallNode | null | undefined>} */
    const targets = {
      ArrowUp: chosen.parent,
      ArrowDown: chosen.children.find((child) => drawn.has(child)),
      ArrowLeft: siblings[siblings.indexOf(chosen) - 1],
      ArrowRight: siblings[siblings.indexOf(chosen) + 1],
    };
    const target = targets[event.key];
    if (event.key === "Enter" || event.key === " ") {
      widen(chosen);
    } else if (!(event.key in targets) || event.altKey) {
      return;
    } else if (target && drawn.has(target)) {
      choose(target).scrollIntoView({ block: "nearest" });
    }
    event.preventDefault();
  };
  flame.onfocus = () => choose(drawn.has(chosen) ? chosen : widened);
  flame.onblur = flame.onmouseleave = showSummary;
  search.oninput = () => { find(); onChange(); };
  byId("deeper").onclick = () => {
    showsAllLevels = true;
    draw();
    flame.focus({ preventScroll: true });
  };
  byId("profile").hidden = root.ns === 0;
  find();
  return {
    isChanged: () => widened !== root || search.value !== "",
    reset: () => {
      widened = root;
      search.value = "";
      find();
      choose(root);
      showSummary();
    },
  };
}
