// The jobs on the page of a run. job_data.cpp makes their data, and run.js calls showJobs.
const COMPUTING = "#2f6fd0";
const EXPOSED = "#f6c9a0";
const TRANSFER_COLORS = {
  "all-reduce": "#18794e", "all-gather": "#1fa39a", "reduce-scatter": "#6ab04c",
  "all-to-all": "#b05fc4", broadcast: "#8a6f5c", send: "#1c2430", receive: "#98a1b0",
};
const transferColor = (kind) => TRANSFER_COLORS[kind] ?? "#e0b020";
const jobTitle = ({ name, scale }) => (scale === 1 ? name : `${name} (scaled by 1/${scale})`);

function showJobAnswers(main) {
  const section = addSection(main, "jobs", "Jobs",
    "Exposed is the time in which the slowest rank computed nothing. The rank and the flow are " +
    "those that hold the most of the critical path.", true);
  const compared = data.jobs[0].baseline ? ["Alone", "No faults", "Single path"] : [];
  addTable(section,
    ["Job", "Ranks", "Iterations", "Step time", ...compared, "Exposed, a step", "Waited for", "Flow"],
    data.jobs.map((job) => [
      jobTitle(job), job.ranks, job.iterations, job.step === null ? job.status : micros(job.step),
      ...(job.baseline ?? []).map(micros),
      micros(job.exposed === null ? null : job.exposed / job.iterations),
      job.waited_rank, job.waited_flow,
    ]));
}

function showTimeline(main) {
  const rows = data.jobs.flatMap((job) => job.rows.map((row) => ({ job, ...row })));
  const all = data.jobs.reduce((sum, job) => sum + job.ranks, 0);
  const section = addSection(main, "timeline", "Timeline of the ranks",
    `${rows.length === all ? "Each rank" : `Each of ${rows.length} of the ${figure(all)} ranks`} ` +
    "has a bar for its compute, and below it one for its transfers. Red marks are faults.", true);
  const draw = addPlot(section);
  const height = 120 + Math.min(26 * rows.length, Math.max(480, 6 * rows.length));
  section.querySelector(".plot").style.height = `${height}px`;
  const kinds = new Set(rows.flatMap(({ transfers }) => transfers.map((span) => span[2])));
  addKey(section, [["computing", COMPUTING], ["exposed: waiting for the network", EXPOSED],
                   ...[...kinds].map((kind) => [kind, transferColor(kind)])]);
  const readout = add(section, "p", "Point at a transfer to name it.", "readout");

  const beforeDatasetsDraw = ({ ctx, scales: { x, y } }) => {
    ctx.save();
    rows.forEach((row, index) => {
      const bar = (start, finish, shade, from, to, gap = 0) => {
        const [left, right] = [start, finish].map((time) => x.getPixelForValue(time));
        const [top, bottom] = [from, to].map((part) => Math.round(y.getPixelForValue(index + part)));
        ctx.fillStyle = shade;
        ctx.fillRect(left, top, Math.max(right - left - gap, 0.5), Math.max(bottom - top, 1));
      };
      if (row.finish > row.job.start) bar(row.job.start, row.finish, EXPOSED, 0.1, 0.6);
      for (const [start, finish, share] of row.compute) {
        ctx.globalAlpha = share;
        bar(start, finish, COMPUTING, 0.1, 0.6);
      }
      ctx.globalAlpha = 1;
      for (const [start, finish, kind] of row.transfers) {
        bar(start, finish, transferColor(kind), 0.64, 0.88, 1);
      }
    });
    ctx.restore();
  };
  const label = ({ job, rank }) => `${job.name.slice(0, 24)}, rank ${rank}`;
  const config = overTime([], {
    y: {
      type: "linear", min: 0, max: rows.length, reverse: true, grid: { display: false },
      ticks: { callback: (middle) => label(rows[Math.floor(middle)]) },
      afterBuildTicks: (scale) => { scale.ticks = rows.map((_, i) => ({ value: i + 0.5 })); },
    },
  }, NAMED_PITCH);
  config.plugins.push({ id: "bars", beforeDatasetsDraw });
  config.options.plugins.legend = { display: false };
  const { canvas, scales } = draw(config);
  canvas.onmousemove = ({ offsetX, offsetY }) => {
    const row = rows[Math.floor(scales.y.getValueForPixel(offsetY))];
    if (!row) return;
    const time = scales.x.getValueForPixel(offsetX);
    const span = row.transfers.findLast(([start, finish]) => start <= time && time <= finish);
    readout.textContent = `${micros(time)}: ${label(row)} on host ${row.host}` +
      (span ? `, in ${span[3]} (${span[2]}), which took ${micros(span[1] - span[0])}` : "");
  };
}

function showCollectives(main) {
  const rows = data.jobs.flatMap((job) => job.collectives.map((each) => [
    jobTitle(job), each.kind, each.ranks, each.calls, figure(each.size), micros(each.time),
    figure(each.algbw, 2), figure(each.busbw, 2),
  ]));
  if (rows.length === 0) return;
  const section = addSection(main, "collectives", "Collectives",
    "Means over the calls, with bandwidths as nccl-tests defines them.", true);
  addTable(section,
    ["Job", "Collective", "Ranks", "Calls", "Size, B", "Time", "algbw, GB/s", "busbw, GB/s"], rows);
}

function showJobs(main) {
  for (const show of [showJobAnswers, showTimeline, showCollectives]) show(main);
}
