// The flame graph: callers above their callees, each as wide as its share of the samples.

const FRAME_HEIGHT = 20;
/** A frame narrower than this share of the view is drawn only once its caller is clicked. */
const FRAME_SHARE_MIN = 0.001;
const NAMED_SHARE_MIN = 0.025;

/** @typedef {{name: string, ns: number, parent: CallNode | null, children: CallNode[]}} CallNode */

function buildCallTree() {
  /** @type {CallNode[]} */
  const nodes = [];
  for (const [parentIndex, name, ns] of picture.flame) {
    const node = { name, ns, parent: nodes[parentIndex] || null, children: [] };
    nodes.push(node);
    if (node.parent) {
      node.parent.children.push(node);
    }
  }
  nodes.forEach((node) => node.children.sort((a, b) => b.ns - a.ns));
  return nodes[0];
}

/**
 * A warm colour that a function keeps wherever it appears.
 * @param {string} name
 */
function hueOf(name) {
  const hash = [...name].reduce((sum, character) => (sum * 31 + character.charCodeAt(0)) % 4099, 7);
  return 2 + hash * 19 % 46;
}

/**
 * The time in the frames that match, with nested matches counted once.
 * @param {CallNode} root
 * @param {(node: CallNode) => boolean} matches
 */
function matchingTime(root, matches) {
  let ns = 0;
  const pending = [root];
  for (const node of pending) {
    if (matches(node)) {
      ns += node.ns;
    } else {
      pending.push(...node.children);
    }
  }
  return ns;
}

function showFlame() {
  const root = buildCallTree();
  const search = /** @type {HTMLInputElement} */ (byId("search"));
  const flame = byId("flame");
  let focus = root;

  /** @param {CallNode} node */
  const matches = (node) => node !== root && search.value !== "" &&
    node.name.toLowerCase().includes(search.value.toLowerCase());
  /** @param {number} ns */
  const describe = (ns) => `${significant(ns / 1e9, 3)} s, ${(100 * ns / root.ns).toFixed(1)}%`;
  const showSummary = () => {
    byId("frame").textContent = search.value
      ? `Matches: ${describe(matchingTime(root, matches))}`
      : "CPU time by call stack, whatever the charts' zoom. Click a function to widen it.";
  };

  /** @type {(node: CallNode, depth: number, left: number, width: number) => HTMLElement} */
  const addFrame = (node, depth, left, width) => {
    const text = width >= NAMED_SHARE_MIN ? node.name : "";
    const frame = addElement(flame, "div", matches(node) ? "match" : "", text);
    frame.style.cssText = `top: ${depth * FRAME_HEIGHT}px; left: ${100 * left}%; ` +
      `width: ${100 * width}%; --hue: ${hueOf(node.name)}`;
    frame.title = `${node.name}: ${describe(node.ns)}`;
    frame.onmouseenter = () => { byId("frame").textContent = frame.title; };
    frame.onclick = () => { focus = node; draw(); };
    return frame;
  };

  function draw() {
    flame.textContent = "";
    const ancestors = [];
    for (let node = focus.parent; node; node = node.parent) {
      ancestors.unshift(node);
    }
    ancestors.forEach((node, depth) => addFrame(node, depth, 0, 1).classList.add("ancestor"));
    const pending = [{ node: focus, depth: ancestors.length, left: 0 }];
    for (const { node, depth, left } of pending) {
      addFrame(node, depth, left, node.ns / focus.ns);
      flame.style.height = `${(depth + 1) * FRAME_HEIGHT}px`;
      let childLeft = left;
      for (const child of node.children.filter(({ ns }) => ns / focus.ns >= FRAME_SHARE_MIN)) {
        pending.push({ node: child, depth: depth + 1, left: childLeft });
        childLeft += child.ns / focus.ns;
      }
    }
    showSummary();
  }

  byId("profile").hidden = root.ns === 0;
  search.oninput = draw;
  flame.onmouseleave = showSummary;
  draw();
}
