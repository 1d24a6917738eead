// The page of one log: joins the viewer, the chosen lines, the toolbar and following.

import { Choice } from "./choice.js";
import { fetchText } from "./fetching.js";
import { follow } from "./follow.js";
import { Viewer } from "./viewer.js";

const element = (id) => document.getElementById(id);

function tell({ stage, lines }) {
  Object.assign(document.querySelector("#status .badge"), { className: `badge ${stage}`, textContent: stage });
  element("count").textContent = `${lines.toLocaleString("en")} line${lines === 1 ? "" : "s"}`;
}

function complain(error) {
  element("trouble").textContent = error ? error.message : "";
}

function wireToolbar(viewer, root, goTo) {
  const unfold = element("unfold");
  const isUnfolded = () => unfold.getAttribute("aria-pressed") === "true";
  const setFolds = (within) => within.querySelectorAll("details").forEach((fold) => (fold.open = isUnfolded()));
  unfold.addEventListener("click", () => {
    unfold.setAttribute("aria-pressed", !isUnfolded());
    viewer.keepingPlace(() => setFolds(root));
    viewer.tend();
  });
  viewer.addEventListener("filled", ({ detail: block }) => isUnfolded() && setFolds(block));
  element("top").addEventListener("click", () => scrollTo(0, 0));
  element("end").addEventListener("click", () => viewer.toEnd().catch(complain));
  // The browser's own animated jump would be thrown off by the blocks that load on its way.
  addEventListener("keydown", (event) => {
    const button = { Home: "top", End: "end" }[event.key];
    if (!button || event.shiftKey || event.altKey || event.target.matches("input")) return;
    event.preventDefault();
    element(button).click();
  });
  element("go").addEventListener("submit", (event) => {
    event.preventDefault();
    goTo(`#L${event.target.line.value}`);
  });
  element("moves").hidden = false;
}

async function explain(viewer, goTo) {
  const why = element("why");
  why.addEventListener("click", (event) => {
    const number = event.target.closest(".line")?.firstElementChild;
    if (!number || getSelection().toString() || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    goTo(number.hash);
  });
  const html = await fetchText(why.dataset.url);
  viewer.keepingPlace(() => (why.innerHTML = html));
  const [lines, fault] = [why.querySelector(".lines"), why.querySelector(".fault")];
  if (fault && fault.offsetTop - lines.offsetTop > lines.clientHeight * 0.75) {
    lines.scrollTop = fault.offsetTop - lines.offsetTop - lines.clientHeight / 3;
  }
}

async function start(root) {
  const state = JSON.parse(root.dataset.state);
  const viewer = new Viewer(root, state.lines);
  const choice = new Choice(viewer, root);
  const goTo = (hash) => {
    history.pushState(null, "", hash);
    choice.show().catch(complain);
  };
  viewer.addEventListener("trouble", ({ detail: error }) => complain(error));
  addEventListener("hashchange", () => choice.show().catch(complain));
  wireToolbar(viewer, root, goTo);

  history.scrollRestoration = "manual"; // a place in pixels means nothing until the same blocks are loaded
  const line = new URLSearchParams(location.search).get("line");
  if (line) history.replaceState(null, "", location.pathname + (location.hash || `#L${line}`));
  if (!(await choice.show()) && state.stage === "live") await viewer.toEnd();
  viewer.tend();
  await follow(viewer, root.dataset.stateUrl, state, tell, complain);
  await explain(viewer, goTo);
}

if (element("lines")) start(element("lines")).catch(complain);
