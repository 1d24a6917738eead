// A log as a column of blocks. Those near the window hold their lines; the others are empty and only take up room.

import { fetchText, pause, Refused } from "./fetching.js";

const LINE_PIXELS = 20;
const TALLEST_PIXELS = 6e6; // well under what browsers can lay out
const NEAR_PIXELS = 2500;
const KEPT_BLOCKS = 12; // a log with no more than these is loaded whole, so the browser's own search sees all of it

const edges = (element) => element.getBoundingClientRect();
const distance = (element) => Math.max(edges(element).top - innerHeight, -edges(element).bottom, 0);

/** Sends `filled` with a block that has got its lines, and `trouble` with an error, or null once it has passed. */
export class Viewer extends EventTarget {
  #root;
  #blocks = [];
  #filled = new Set();
  #loading = new Map();
  #isTending = false;
  lines = 0;

  constructor(root, lines) {
    super();
    this.#root = root;
    this.blockLines = Number(root.dataset.blockLines);
    const [given, number] = [root.firstElementChild, Number(root.dataset.block)];
    this.resize(lines);
    this.#blocks[number].replaceWith(given);
    this.#blocks[number] = given;
    this.#filled.add(number);
    for (const type of ["scroll", "resize"]) addEventListener(type, () => this.tend(), { passive: true });
  }

  get isAtEnd() {
    return scrollY + innerHeight >= document.documentElement.scrollHeight - 40;
  }

  blockOf(line) {
    return Math.floor(Math.max(Math.min(line, this.lines) - 1, 0) / this.blockLines);
  }

  resize(lines) {
    this.lines = lines;
    this.#root.parentNode.parentNode.style.setProperty("--digits", Math.max(String(lines).length, 3));
    const count = this.blockOf(lines) + 1;
    for (const block of this.#blocks.splice(count)) block.remove();
    for (const number of this.#filled) if (number >= count) this.#filled.delete(number);
    while (this.#blocks.length < count) {
      this.#blocks.push(this.#root.appendChild(Object.assign(document.createElement("div"), { className: "block" })));
      this.#empty(this.#blocks.length - 1);
    }
  }

  /** Have a block hold its lines. */
  async load(number) {
    if (!this.#filled.has(number)) await (this.#loading.get(number) ?? this.#fetch(number));
  }

  /** Fetch again the blocks that are held, from this one on. */
  async refresh(first) {
    await Promise.allSettled(this.#loading.values());
    for (const number of [...this.#filled]) if (number >= first) await this.#fetch(number);
  }

  async toEnd() {
    await this.load(this.#blocks.length - 1);
    scrollTo(0, document.documentElement.scrollHeight);
  }

  /** Load what is near, the nearest first, and let go of what is far. */
  async tend() {
    if (this.#isTending) return;
    this.#isTending = true;
    for (let number; (number = this.#wanted()) !== undefined; ) {
      try {
        await this.load(number);
        this.#trim();
      } catch (error) {
        this.dispatchEvent(new CustomEvent("trouble", { detail: error }));
        if (error instanceof Refused) return;
        await pause(2000);
      }
    }
    this.#isTending = false;
  }

  /** Make a change that may move the lines, without moving what is being read. */
  keepingPlace(change) {
    const wasAtEnd = scrollY > 0 && this.isAtEnd && !this.#filled.has(this.#blocks.length - 1);
    const seen = [...this.#filled].sort((a, b) => a - b).map((number) => this.#blocks[number]);
    const anchor = seen.find((block) => !distance(block)) ?? this.#blocks[this.#firstSeen()];
    const before = edges(anchor);
    const holds = edges(this.#root).top < 0 || this.#root.querySelector(".chosen");
    const wasEmpty = !seen.includes(anchor);
    change();
    const after = edges(anchor);
    const top = wasEmpty && before.top < 0 ? (before.top * after.height) / (before.height || 1) : before.top;
    if (wasAtEnd) scrollTo(0, document.documentElement.scrollHeight);
    else if (holds && Math.abs(after.top - top) >= 1) scrollBy(0, after.top - top);
  }

  #fetch(number) {
    const fetching = fetchText(`${this.#root.dataset.url}?block=${number}`).then((html) => this.#fill(number, html));
    this.#loading.set(number, fetching.finally(() => this.#loading.delete(number)));
    return this.#loading.get(number);
  }

  #fill(number, html) {
    const block = this.#blocks[number];
    if (!block) return;
    const unfolded = new Set([...block.querySelectorAll("details[open]")].map((fold) => fold.id));
    this.keepingPlace(() => {
      block.innerHTML = html; // the server's own markup, in which log text is escaped
      block.style.height = "";
      for (const fold of block.querySelectorAll("details")) fold.open = unfolded.has(fold.id);
      this.#filled.add(number);
      this.dispatchEvent(new CustomEvent("filled", { detail: block }));
    });
    this.dispatchEvent(new CustomEvent("trouble", { detail: null }));
  }

  #empty(number) {
    const lines = Math.min(this.blockLines, this.lines - number * this.blockLines);
    this.#blocks[number].replaceChildren();
    this.#blocks[number].style.height = `${lines * Math.min(LINE_PIXELS, TALLEST_PIXELS / this.lines)}px`;
    this.#filled.delete(number);
  }

  #trim() {
    const away = (number) => distance(this.#blocks[number]);
    const spare = [...this.#filled].sort((a, b) => away(a) - away(b)).slice(KEPT_BLOCKS);
    const far = spare.filter((number) => away(number) > 2 * NEAR_PIXELS);
    if (far.length) this.keepingPlace(() => far.forEach((number) => this.#empty(number)));
  }

  #firstSeen() {
    let [low, high] = [0, this.#blocks.length - 1];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (edges(this.#blocks[middle]).bottom > 0) high = middle;
      else low = middle + 1;
    }
    return low;
  }

  #wanted() {
    const reach = this.#blocks.length <= KEPT_BLOCKS ? Infinity : NEAR_PIXELS;
    const isNear = (number) => this.#blocks[number] && distance(this.#blocks[number]) < reach;
    let below = this.#firstSeen();
    let above = below - 1;
    while (isNear(below) && this.#filled.has(below)) below++;
    while (isNear(above) && this.#filled.has(above)) above--;
    return [below, above].filter(isNear).sort((a, b) => distance(this.#blocks[a]) - distance(this.#blocks[b]))[0];
  }
}
