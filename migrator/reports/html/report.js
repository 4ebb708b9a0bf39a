/* The page is complete without this. */
"use strict";

function setUpTheme(button) {
  const show = (isDark) => button.setAttribute("aria-pressed", isDark);
  const system = matchMedia("(prefers-color-scheme: dark)");
  const root = document.documentElement;
  const isDark = () => (root.dataset.theme ? root.dataset.theme === "dark" : system.matches);
  button.addEventListener("click", () => {
    root.dataset.theme = isDark() ? "light" : "dark";
    show(isDark());
  });
  system.addEventListener("change", () => show(isDark()));
  show(isDark());
  button.hidden = false;
}

function setUpFilters(form) {
  const all = (selector) => [...form.parentElement.querySelectorAll(selector)];
  const items = all("[data-rule]");
  const groups = all("[data-group]");
  const select = form.querySelector("select");

  function apply() {
    const off = new Set(all("input:not(:checked)").map((box) => box.value));
    const isFiltered = off.size > 0 || select.value !== "";
    for (const item of items) {
      const { rule, severity } = item.dataset;
      item.classList.toggle("out", off.has(severity) || ![rule, ""].includes(select.value));
    }
    for (const group of groups) {
      group.hidden = isFiltered && !group.querySelector("[data-rule]:not(.out)");
    }
    for (const section of all("section")) {
      section.classList.toggle("empty", !section.querySelector("details:not([hidden])"));
    }
    const shown = (kind) => `${all(`${kind}:not(.out, [hidden])`).length} of ${all(kind).length}`;
    const status = `Findings left: ${shown(".finding")}. Files: ${shown(".file")}.`;
    form.querySelector("output").textContent = isFiltered ? status : "";
  }

  const unfold = (open) => all("details:not([hidden])").forEach((fold) => (fold.open = open));
  form.addEventListener("change", (event) => {
    apply();
    if (event.target === select && select.value) unfold(true);
  });
  /* The event comes before the controls are reset. */
  form.addEventListener("reset", () => setTimeout(apply));
  form.querySelector("#expand").addEventListener("click", () => unfold(true));
  form.querySelector("#collapse").addEventListener("click", () => unfold(false));
  form.hidden = false;
}

setUpTheme(document.getElementById("theme"));
document.querySelectorAll("#filters").forEach(setUpFilters);
