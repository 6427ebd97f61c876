// What both pages are made of. Text reaches the document only as text nodes or canvas strokes.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const COLORS = ["#2f6fd0", "#1fa39a", "#6ab04c", "#e0b020", "#ee7f2d", "#b05fc4", "#6f7fe8", "#8a6f5c"];
const FAULT_COLOR = "#d62f2f";

Chart.defaults.animation = false;
Chart.defaults.maintainAspectRatio = false;
Chart.defaults.color = "#5d6878";
Chart.defaults.borderColor = "#eceef2";
Chart.defaults.font.family = "system-ui, sans-serif";
Chart.defaults.plugins.legend.position = "bottom";
Chart.defaults.plugins.legend.labels.boxWidth = 11;
const { generateLabels } = Chart.defaults.plugins.legend.labels;
Chart.defaults.plugins.legend.labels.generateLabels = (chart) =>
  generateLabels(chart).map((label) => ({ ...label, lineWidth: 0, lineDash: [] }));

const color = (index) => COLORS[index % COLORS.length];
const figure = (value, digits = 1) => value.toLocaleString("en", { maximumFractionDigits: digits });
const counted = (count, one, many = `${one}s`) => `${figure(count)} ${count === 1 ? one : many}`;
const axis = (text, more) => ({ type: "linear", min: 0, title: { display: true, text }, ...more });

function add(parent, tag, text = "", className = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  element.className = className;
  return element;
}

function addHeading(subtitle) {
  document.title = `${data.title} – mrcsim`;
  const header = add(document.body, "header");
  add(header, "h1", data.title);
  add(header, "p", subtitle);
  for (const override of data.overrides) add(header, "code", override);
  return header;
}

function addSection(main, id, title, caption, wide = false) {
  const section = add(main, "section", "", wide ? "wide" : "");
  section.id = id;
  add(section, "h2", title);
  add(section, "p", caption);
  return section;
}

function addTable(parent, head, rows) {
  const table = add(add(parent, "div", "", "table"), "table");
  for (const cells of [head, ...rows]) {
    const row = add(table, "tr");
    for (const cell of cells) add(row, cells === head ? "th" : "td", cell);
  }
}

function addKey(section, namesAndShades) {
  const legend = add(section, "div", "", "key");
  for (const [name, shade] of namesAndShades) {
    const entry = add(legend, "span");
    add(entry, "i").style.cssText = `background: ${shade}; outline: 1px solid #dfe3ea`;
    entry.append(name);
  }
}

/** Calls `show` with the index of the choice, now and whenever it changes. */
function addChoice(section, label, names, first, show) {
  const select = section.insertBefore(document.createElement("select"), section.firstChild);
  select.setAttribute("aria-label", label);
  for (const name of names) add(select, "option", name);
  select.selectedIndex = first;
  select.onchange = () => show(select.selectedIndex);
  show(first);
}

/** Returns a function that draws a chart there, in place of the last one. */
function addPlot(section) {
  const canvas = add(add(section, "div", "", "plot"), "canvas");
  canvas.setAttribute("role", "img");
  canvas.setAttribute("aria-label", section.querySelector("h2").textContent);
  return (config) => {
    Chart.getChart(canvas)?.destroy();
    return new Chart(canvas, config);
  };
}
