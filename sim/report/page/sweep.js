// The page of a sweep. Each point has a value for every key, and a run for every seed.

/** The first key goes along the axis, and each combination of the others gets a colour. */
function comparison(measure) {
  const nameOf = ({ values }) => values.slice(1).map((v, i) => `${data.keys[i + 1]} = ${v}`).join(", ");
  const groups = [...new Set(data.points.map(nameOf))];
  const members = groups.map((name) => data.points.filter((point) => nameOf(point) === name));
  const datasets = groups.map((label, index) => ({
    label, backgroundColor: `${color(3 * index)}cc`, maxBarThickness: 90,
    data: members[index].map(({ medians }) => medians[measure]),
  }));
  const samplesAt = (group, place) =>
    members[group][place].runs.map((run) => run[measure]).filter((value) => value !== null);
  const highest = data.points.flatMap(({ runs }) => runs.map((run) => run[measure] ?? 0));

  const afterDatasetsDraw = (chart) => {
    const { ctx, scales: { y } } = chart;
    ctx.save();
    ctx.textAlign = "center";
    for (const { index, data: bars } of chart.getSortedVisibleDatasetMetas()) {
      bars.forEach((bar, place) => {
        const failed = datasets[index].data[place] === null;
        ctx.fillStyle = failed ? FAULT_COLOR : "#1c2430";
        if (failed) ctx.fillText("failed", bar.x, y.bottom - 6, bar.width);
        for (const sample of samplesAt(index, place)) {
          ctx.fillRect(bar.x - 2, y.getPixelForValue(sample) - 2, 4, 4);
        }
      });
    }
    ctx.restore();
  };
  return {
    type: "bar", plugins: [{ id: "seeds", afterDatasetsDraw }],
    data: { labels: members[0].map(({ values }) => values[0] ?? "all runs"), datasets },
    options: {
      plugins: { legend: { display: groups.length > 1 } },
      scales: {
        x: { title: { display: true, text: data.keys[0] ?? "" }, grid: { display: false } },
        y: axis(data.measures[measure], { suggestedMax: 1.03 * Math.max(...highest) }),
      },
    },
  };
}

addHeading(`A simulated sweep of ${data.models}: ${counted(data.points.length, "setting")}, ` +
           `with ${counted(data.points[0].runs.length, "seed")} each` +
           (data.interruption ? `. ${data.interruption}` : ""));
const main = add(document.body, "main");
const section = addSection(main, "comparison", "Comparison",
  "Bars are medians over the seeds, and dots are single runs.", true);
const draw = addPlot(section);
section.querySelector(".plot").style.height = "380px";
addChoice(section, "Measure", data.measures, data.first, (measure) => draw(comparison(measure)));
addTable(addSection(main, "table", "Medians", "A failed run counts as the slowest.", true),
         data.table[0], data.table.slice(1));
document.body.dataset.drawn = "yes";
