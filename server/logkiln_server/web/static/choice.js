// The lines that the address names, as #L12 or #L12-L20.

export class Choice {
  #viewer;
  #root;
  #range = null;

  constructor(viewer, root) {
    this.#viewer = viewer;
    this.#root = root;
    viewer.addEventListener("filled", ({ detail: block }) => this.#mark(block));
    root.addEventListener("click", (event) => this.#click(event));
  }

  /** Scroll to the lines. Tells whether the address names any. */
  async show() {
    const range = this.#read();
    if (!range) return false;
    const first = Math.min(range[0], this.#viewer.lines);
    await this.#viewer.load(this.#viewer.blockOf(first));
    const line = document.getElementById(`L${first}`);
    if (line && range === this.#range) {
      line.closest("details")?.setAttribute("open", "");
      scrollBy(0, line.getBoundingClientRect().top - innerHeight / 3);
    }
    return true;
  }

  #read() {
    const [, first, last = first] = location.hash.match(/^#L(\d+)(?:-L?(\d+))?$/) ?? [];
    this.#range = first ? [first, last].map((line) => Math.max(Number(line), 1)).sort((a, b) => a - b) : null;
    this.#mark(this.#root);
    return this.#range;
  }

  #mark(within) {
    for (const line of within.querySelectorAll(".chosen")) line.classList.remove("chosen");
    if (!this.#range) return;
    for (const line of within.querySelectorAll(".line")) {
      const number = Number(line.id.slice(1));
      if (number < this.#range[0] || number > this.#range[1]) continue;
      line.classList.add("chosen");
      line.closest("details")?.setAttribute("open", "");
    }
  }

  /** A click on a number chooses its line, and with Shift the lines up to it. The page does not move. */
  #click(event) {
    if (!event.target.matches(".line > a") || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    const number = Number(event.target.textContent);
    const from = event.shiftKey && this.#range ? this.#range[0] : number;
    const hash = from === number ? `#L${number}` : `#L${Math.min(from, number)}-L${Math.max(from, number)}`;
    history.replaceState(null, "", hash);
    this.#read();
  }
}
