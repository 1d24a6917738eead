// Keeps the viewer level with a log that is still being written.

import { fetchText, pause, Refused } from "./fetching.js";

const EVERY_MILLISECONDS = 500;

/** Ends when the log does. `tell` gets each new state, and `complain` each error, or null. */
export async function follow(viewer, url, state, tell, complain) {
  while (state.stage === "live") {
    await pause(EVERY_MILLISECONDS);
    // New lines would undo a selection in the block that they join.
    if (document.hidden || getSelection().toString()) continue;
    try {
      const next = JSON.parse(await fetchText(url));
      if (next.size !== state.size || next.version !== state.version) await catchUp(viewer, state, next);
      tell((state = next));
      complain(null);
    } catch (error) {
      complain(error);
      if (error instanceof Refused) return;
    }
  }
}

async function catchUp(viewer, state, next) {
  const [wasAtEnd, place] = [viewer.isAtEnd, scrollY];
  // Sealing redacts the whole text again.
  const first = next.version === state.version ? viewer.blockOf(state.lines) : 0;
  viewer.resize(next.lines);
  await viewer.refresh(first);
  if (wasAtEnd && (scrollY >= place || viewer.isAtEnd || !first)) await viewer.toEnd();
  viewer.tend();
}
