"use strict";

// In the builder: completes paths and functions, and shows each expression's value as it is typed.
(() => {
  const PAUSE_MS = 150, MOST_OFFERED = 8;
  const panel = () => document.querySelector("[data-sample]");
  const fields = () => [...document.querySelectorAll("[data-computes]")];
  const byId = (id) => document.getElementById(id);
  const hasExpression = (field) => field.dataset.computes === "template" ? field.value.includes("{{") : field.value.trim() !== "";
  let timer, asked = 0, samplePaths = [], menu = null;

  async function showValues() {
    const run = byId("ops-sample-run"), sample = byId("ops-sample-input");
    panel().hidden = !fields().length;
    sample.closest(".ops-field").hidden = run.value !== "";
    if (panel().hidden) return;
    const form = document.querySelector("[data-builds]"), sent = new FormData(), turn = ++asked;
    for (const name of ["csrfmiddlewaretoken", "seen"]) sent.set(name, form.elements[name].value);
    sent.set("run", run.value);
    sent.set("sample", sample.value);
    const shown = fields().filter(hasExpression);
    for (const field of shown) sent.append(field.dataset.computes, field.value);
    const answer = await fetch(panel().dataset.sample + location.search, { method: "POST", body: sent })
      .then((response) => response.json())
      .catch(() => ({ problem: "The server did not answer, so no values are shown." }));
    if (turn !== asked) return;
    samplePaths = answer.paths ?? [];
    panel().querySelector(".ops-error").textContent = answer.problem ?? "";
    for (const field of fields()) {
      const output = field.closest(".ops-field").querySelector("output");
      const { kind = "", text = "" } = (shown.includes(field) && answer[field.dataset.computes]?.shift()) || {};
      output.dataset.kind = kind;
      output.textContent = { value: "= ", unknown: "Unknown: " }[kind]?.concat(text) ?? text;
    }
  }

  function showValuesSoon() {
    clearTimeout(timer);
    timer = setTimeout(showValues, PAUSE_MS);
  }

  // The variable of `for line in input.lines` has the fields of that list's items.
  function pathsFor(text) {
    const known = [...samplePaths, ...[...byId("ops-paths").options].map((option) => option.value)];
    const ofItems = [...text.matchAll(/\bfor\s+(\w+)\s+in\s+([\w.-]+)/g)].flatMap(([, name, list]) =>
      known.filter((path) => path.startsWith(`${list}[0].`)).map((path) => name + path.slice(list.length + 3)));
    return [...new Set([...ofItems, ...known])];
  }

  function offersFor(field) {
    const before = field.value.slice(0, field.selectionStart), word = before.match(/[\p{L}\p{N}_.-]*$/u)[0];
    const opened = before.lastIndexOf("{{"), isTemplate = field.dataset.computes === "template";
    const isInside = !isTemplate || opened > before.lastIndexOf("}}");
    const isQuoted = /['"]/.test(before.slice(Math.max(opened, 0)).replace(/'[^']*'|"[^"]*"/g, ""));
    if (isQuoted || !/^\p{L}/u.test(word) || !(isInside || word === field.value)) return [];
    const fits = (path) => path !== word && (path.startsWith(word) || (isInside && path.includes(`.${word}`)));
    const paths = pathsFor(field.value).filter(fits).map((path) => ({ label: path, text: isInside ? path : `{{ ${path} }}` }));
    const functions = [...panel().querySelectorAll("[data-function]")]
      .filter((term) => isInside && term.dataset.function.startsWith(word.toLowerCase()))
      .map((term) => ({ label: term.textContent, text: `${term.dataset.function}(`, about: term.nextElementSibling.textContent }));
    return [...functions.slice(0, MOST_OFFERED / 2), ...paths, ...functions.slice(MOST_OFFERED / 2)]
      .slice(0, MOST_OFFERED).map((offer) => ({ ...offer, from: before.length - word.length }));
  }

  function closeMenu() {
    menu?.list.remove();
    for (const name of ["aria-controls", "aria-activedescendant"]) menu?.field.removeAttribute(name);
    menu = null;
  }

  function openMenu(field) {
    closeMenu();
    const offers = offersFor(field);
    if (!offers.length) return;
    const list = Object.assign(document.createElement("ul"), { id: "ops-offers", className: "ops-offers", role: "listbox", ariaLabel: "Suggestions" });
    offers.forEach((offer, index) => {
      const option = Object.assign(document.createElement("li"), { id: `ops-offer-${index}`, role: "option" });
      option.append(Object.assign(document.createElement("code"), { textContent: offer.label }), ` ${offer.about ?? ""}`);
      option.addEventListener("mousedown", (event) => {
        event.preventDefault();  // or the field loses the focus first
        accept(index);
      });
      list.append(option);
    });
    field.closest(".ops-field").append(list);
    field.setAttribute("aria-controls", list.id);
    menu = { field, list, offers, chosen: -1 };
  }

  function accept(index) {
    const { field, offers } = menu;
    field.setRangeText(offers[index].text, offers[index].from, field.selectionStart, "end");
    field.dispatchEvent(new Event("input", { bubbles: true }));
    closeMenu();
  }

  function choose(step) {
    const count = menu.offers.length;
    menu.chosen = menu.chosen < 0 && step < 0 ? count - 1 : (menu.chosen + step + count) % count;
    [...menu.list.children].forEach((option, index) => (option.ariaSelected = String(index === menu.chosen)));
    menu.field.setAttribute("aria-activedescendant", `ops-offer-${menu.chosen}`);
  }

  document.addEventListener("keydown", (event) => {
    if (!menu) return;
    if (event.key === "ArrowDown" || event.key === "ArrowUp") choose(event.key === "ArrowDown" ? 1 : -1);
    else if (["Enter", "Tab"].includes(event.key) && menu.chosen >= 0) accept(menu.chosen);
    else if (event.key === "Escape") closeMenu();
    else return ["ArrowLeft", "ArrowRight", "Home", "End"].includes(event.key) && closeMenu();
    event.preventDefault();
  });
  document.addEventListener("focusout", closeMenu);
  document.addEventListener("mousedown", (event) => event.target.closest(".ops-offers") || closeMenu());
  document.addEventListener("input", ({ target }) => {
    if (target.matches("[data-computes]")) openMenu(target);
    else if (target.closest("[data-sample]")) sessionStorage.setItem(panel().dataset.sample + target.id, target.value);
    else return;
    showValuesSoon();
  });
  document.addEventListener("reshaped", () => panel() && showValues());
  document.addEventListener("DOMContentLoaded", () => {
    if (!panel()) return;
    for (const control of [byId("ops-sample-run"), byId("ops-sample-input")]) {
      control.value = sessionStorage.getItem(panel().dataset.sample + control.id) ?? control.value;
    }
    if (byId("ops-sample-run").selectedIndex < 0) byId("ops-sample-run").selectedIndex = 0;
    showValues();
  });
})();
