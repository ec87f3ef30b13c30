"use strict";
const slider = document.getElementById("slider");
const { keys, stops, shifts } = JSON.parse(document.getElementById("stops").textContent);

function show() {
  const stop = slider.valueAsNumber;
  for (const cell of document.querySelectorAll("[data-figure]")) {
    cell.textContent = stops[stop][keys.indexOf(cell.dataset.figure)];
  }
  for (const cell of document.querySelectorAll("[data-figure$='.flag']")) {
    cell.className = cell.textContent === "OK" ? "status ok" : "status under";
  }
  slider.setAttribute("aria-valuetext", stops[stop][keys.indexOf("cutoff")]);
  document.getElementById("cutoff-line").setAttribute("transform", `translate(${shifts[stop]})`);
}

slider.addEventListener("input", show);
document.getElementById("reset").addEventListener("click", () => {
  slider.value = slider.defaultValue;
  show();
});
show();
