// Every view is in the page already. This only chooses which of them are shown.
"use strict";
document.documentElement.classList.add("scripted");

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const showOnly = (views, index) => views.forEach((view, at) => (view.hidden = at !== index));
const nearest = (distances) => distances.indexOf(Math.min(...distances));

const prototypes = all(".prototype");
const choosers = all(".chooser button");

function showRegion(prototype, index) {
  showOnly(all(".step", prototype), index);
  all(".open .box", prototype).forEach((box, at) => box.classList.toggle("chosen", at === index));
}

function stepBy(prototype, change) {
  const steps = all(".step", prototype);
  const now = steps.findIndex((step) => !step.hidden);
  showRegion(prototype, (now + change + steps.length) % steps.length);
}

choosers.forEach((button, index) => {
  button.disabled = false;
  button.onclick = () => {
    showOnly(prototypes, index);
    choosers.forEach((each) => each.setAttribute("aria-pressed", each === button));
  };
});

for (const prototype of prototypes) {
  const [previous, next] = all(".stepper button", prototype);
  previous.onclick = () => stepBy(prototype, -1);
  next.onclick = () => stepBy(prototype, 1);
  // Of overlapping regions, the one whose centre is nearest is meant.
  prototype.querySelector(".open").onclick = ({ clientX: x, clientY: y }) => {
    const under = document.elementsFromPoint(x, y);
    const distances = all(".open rect[stroke]", prototype).map((box) => {
      const { left, right, top, bottom } = box.getBoundingClientRect();
      return under.includes(box) ? Math.hypot(left + right - 2 * x, top + bottom - 2 * y) : Infinity;
    });
    if (distances.some(Number.isFinite)) showRegion(prototype, nearest(distances));
    next.focus({ preventScroll: true });
  };
}

document.querySelector("#prototypes")?.addEventListener("keydown", (event) => {
  const change = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!change || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  stepBy(prototypes.find((each) => !each.hidden), change);
});

const slider = document.querySelector(".slider input");
if (slider) {
  const views = all("[data-stop]");
  const curve = document.querySelector(".curve");
  slider.oninput = () => {
    views.forEach((view) => (view.hidden = view.dataset.stop !== slider.value));
    slider.setAttribute("aria-valuetext", all(".slider [data-stop]")[slider.value].textContent);
  };
  curve.onclick = (event) => {
    const { left, width } = curve.getBoundingClientRect();
    const percent = (100 * (event.clientX - left)) / width;
    const cursors = all("i", curve);
    slider.value = nearest(cursors.map((each) => Math.abs(parseFloat(each.style.left) - percent)));
    slider.oninput();
    slider.focus({ preventScroll: true });
  };
  slider.oninput();
}
