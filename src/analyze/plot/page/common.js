// The picture, and helpers for elements and numbers. Users' text only ever goes into textContent
// and attributes; the labels that dygraphs takes as HTML are escaped.
"use strict";

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @type {Picture} */
const picture = JSON.parse(byId("picture").textContent || "");
/** @type {Set<number>} the runs of a comparison that the reader has hidden */
const hiddenLanes = new Set();

/**
 * @param {HTMLElement} parent
 * @param {string} tag
 * @param {string} [className]
 * @param {string} [text]
 */
function addElement(parent, tag, className = "", text = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.className = className;
  element.textContent = text;
  return element;
}

/**
 * A legend's entry.
 * @param {HTMLElement} parent
 * @param {string} label
 * @param {number} colour
 * @param {string} [tag]
 */
function addKey(parent, label, colour, tag = "span") {
  const key = addElement(parent, tag, "key", label);
  key.style.setProperty("--colour", `var(--line${colour})`);
  return key;
}

/**
 * Puts a button after `code` that copies it. Unlike navigator.clipboard, execCommand also works on
 * a page that is served without HTTPS.
 * @param {Element} code
 */
function addCopyButton(code) {
  const parent = /** @type {HTMLElement} */ (code.parentElement);
  const button = addElement(parent, "button", "copy", "Copy");
  button.setAttribute("aria-live", "polite");
  button.onclick = () => {
    /** @type {Selection} */ (getSelection()).selectAllChildren(code);
    button.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
  };
  button.onblur = () => { button.textContent = "Copy"; };
}

/**
 * Makes links of the web addresses in a site's note.
 * @param {Element} note
 */
function linkAddresses(note) {
  const pieces = (note.textContent || "").split(/(https?:\/\/\S*[^\s.,;:)])/);
  note.textContent = "";
  note.append(...pieces.map((piece, index) => (index % 2 === 0 ? piece
    : Object.assign(document.createElement("a"), { href: piece, textContent: piece }))));
}

/** @param {string} text */
function escapeHtml(text) {
  return text.replace(/[<>&"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** @param {string} name */
function themeValue(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/**
 * @param {number} value
 * @param {number} digits
 */
function significant(value, digits) {
  return String(Number(value.toPrecision(digits)));
}

/**
 * The unit in which `value` is best shown.
 * @param {Measure} measure
 * @param {number} value
 */
function unitFor(measure, value) {
  const bytes = measure.scale === "binary";
  const names = bytes ? ["", "Ki", "Mi", "Gi", "Ti", "Pi"] : ["", "k", "M", "G", "T"];
  let level = 0;
  let size = 1;
  while (value >= 1000 * size && level + 1 < names.length) {
    size *= bytes ? 1024 : 1000;
    level++;
  }
  const unit = measure.scale === "cpus" ? "" : measure.unit;
  const apart = level > 0 && !bytes && measure.scale !== "metric" && /^[^/]/.test(unit);
  const name = names[level] + (apart ? " " : "") + unit;
  return { size, name: /^[^/%]/.test(name) ? ` ${name}` : name };
}

/**
 * @param {Measure} measure
 * @param {number} value
 */
function formatValue(measure, value) {
  const unit = unitFor(measure, value);
  return significant(Number((value / unit.size).toFixed(4)), 3) + unit.name;
}

/**
 * "1.25 s", "2:05" or "3:02:05", with the digits needed to tell times `step` apart.
 * @param {number} seconds
 * @param {number} step
 */
function formatTime(seconds, step) {
  if (picture.byDate) {
    const date = new Date(1000 * seconds).toISOString().replace("T", " ");
    return step >= 86400 ? date.slice(0, 10) : date.slice(5, step >= 60 ? 16 : 19);
  }
  const decimals = Math.min(Math.max(Math.ceil(-Math.log10(step) - 1e-6), 0), 6);
  const rounded = Number(seconds.toFixed(decimals));
  if (picture.end < 300) {
    return `${rounded.toFixed(decimals)} s`;
  }
  const minutes = Math.floor(rounded / 60);
  const rest = (rounded - 60 * minutes).toFixed(decimals)
    .padStart(decimals ? decimals + 3 : 2, "0");
  return `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${rest}`;
}

/** @param {number} least */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((digit) => digit * power >= least) || 10);
}

/**
 * @param {number} low
 * @param {number} high
 * @param {number} step
 * @param {(value: number) => string} format
 * @returns {Tick[]}
 */
function ticksBetween(low, high, step, format) {
  const first = Math.ceil(low / step);
  const count = Math.min(Math.floor(high / step) - first + 1, 100);
  return Array.from({ length: count }, (_, i) => (first + i) * step)
    .map((value) => ({ v: value, label: format(value) }));
}

/**
 * @param {number} low
 * @param {number} high
 * @param {number} pixels
 */
function timeTicks(low, high, pixels) {
  const least = Math.max((high - low) / Math.max(pixels / 100, 2), 1e-6);
  const clockSteps = [15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400];
  const step = least <= 10 || picture.end < 300
    ? roundStep(least)
    : clockSteps.find((seconds) => seconds >= least) || roundStep(least / 86400) * 86400;
  // dygraphs leaves out a tick that lies on the right edge.
  return ticksBetween(low, high, step, (seconds) => formatTime(seconds, step))
    .map(({ v, label }) => ({ v: Math.min(v, high - (high - low) * 1e-6), label }));
}
