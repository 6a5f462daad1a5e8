// Every view is in the page already. This only chooses which of them are shown.
"use strict";
document.documentElement.classList.add("scripted");

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const showOnly = (views, index) => views.forEach((view, at) => (view.hidden = at !== index));
const nearest = (distances) => distances.indexOf(Math.min(...distances));

all("button").forEach((button) => (button.disabled = false));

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
  button.onclick = () => {
    showOnly(prototypes, index);
    choosers.forEach((each) => each.setAttribute("aria-pressed", each === button));
  };
});

for (const prototype of prototypes) {
  const [previous, next] = all(".stepper button", prototype);
  previous.onclick = () => stepBy(prototype, -1);
  next.onclick = () => stepBy(prototype, 1);
  prototype.querySelector(".open").onclick = ({ target, clientX: x, clientY: y }) => {
    const number = target.closest(".number");
    if (number) return showRegion(prototype, Number(number.dataset.region));
    // Of overlapping regions, the one whose centre is nearest is meant.
    const under = document.elementsFromPoint(x, y);
    const distances = all(".open rect[stroke]", prototype).map((box) => {
      const { left, right, top, bottom } = box.getBoundingClientRect();
      return under.includes(box) ? Math.hypot(left + right - 2 * x, top + bottom - 2 * y) : Infinity;
    });
    if (distances.some(Number.isFinite)) showRegion(prototype, nearest(distances));
  };
}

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
  };
  slider.oninput();
}

const dialog = document.querySelector("dialog");
let enlarged;

function enlarge(mistake) {
  enlarged = mistake;
  const key = mistake.closest("figure").querySelector(".key");
  dialog.querySelector("ul").replaceChildren(key.cloneNode(), mistake.cloneNode(true));
  dialog.querySelector(".pair").disabled = true;
  if (!dialog.open) dialog.showModal();
}

function enlargeNext(change) {
  const mistakes = all("li", enlarged.closest(".missed, figure"));
  enlarge(mistakes.at((mistakes.indexOf(enlarged) + change) % mistakes.length));
}

all(".pair").forEach((pair) => (pair.onclick = () => enlarge(pair.parentElement)));
const [back, forward, close] = all("button", dialog);
back.onclick = () => enlargeNext(-1);
forward.onclick = () => enlargeNext(1);
close.onclick = () => dialog.close();
dialog.onclick = ({ target }) => target === dialog && dialog.close();

// Wherever the focus is, the arrow keys work the figure that the reader is looking at.
function sectionInView() {
  const sections = all("#prototypes, #smoothing");
  const distances = sections.map((section) => {
    const { top, bottom } = section.getBoundingClientRect();
    const isInUse = section.contains(document.activeElement) && bottom > 0 && top < innerHeight;
    return isInUse ? -Infinity : Math.max(top - innerHeight / 2, innerHeight / 2 - bottom);
  });
  return sections[nearest(distances)]?.id;
}

document.addEventListener("keydown", (event) => {
  const change = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const hasModifier = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
  if (!change || hasModifier || event.target.matches(".scrolls")) return;
  const section = sectionInView();
  if (dialog.open) {
    enlargeNext(change);
  } else if (section === "prototypes") {
    stepBy(prototypes.find((each) => !each.hidden), change);
  } else if (section === "smoothing") {
    slider.valueAsNumber += change;
    slider.oninput();
  } else {
    return;
  }
  event.preventDefault();
});
