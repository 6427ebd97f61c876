// Put at the head of a copy of a page. It tries every choice, and then reports what is drawn.
const probe = { errors: [], sections: {} };
addEventListener("error", (event) => probe.errors.push(event.message));
addEventListener("securitypolicyviolation", (event) => probe.errors.push(event.blockedURI));

function colouredShare(canvas) {
  const pixels = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
  let coloured = 0;
  for (let i = 0; i < pixels.length; i += 4) coloured += Math.abs(pixels[i] - pixels[i + 2]) > 12;
  return coloured / (pixels.length / 4);
}

addEventListener("load", () => {
  for (const section of document.querySelectorAll("section")) {
    const canvas = section.querySelector("canvas");
    probe.sections[section.id] = {
      text: section.innerText,
      coloured: canvas && colouredShare(canvas),
      series: canvas && Object.fromEntries(
        Chart.getChart(canvas).data.datasets.map((set) => [set.label, set.data])),
    };
  }
  for (const select of document.querySelectorAll("select")) {
    for (const option of select.options) {
      option.selected = true;
      select.dispatchEvent(new Event("change"));
    }
  }
  probe.title = document.querySelector("h1")?.textContent;
  probe.header = document.querySelector("header")?.innerText;
  probe.tags = [...new Set([...document.querySelectorAll("*")].map((node) => node.localName))];
  probe.fetched = performance.getEntriesByType("resource").map((entry) => entry.name);
  probe.drawn = document.body.dataset.drawn;
  document.body.textContent = `PROBE ${encodeURIComponent(JSON.stringify(probe))} END`;
});
