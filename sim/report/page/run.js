// The page of one run. run_page.cpp makes its data: a series has a step in microseconds and values.
const { setting, outcome } = data;
const STATES = [
  ["unused", "#ffffff"], ["good", "#bfe3cf"], ["marked: skips a turn", "#f3dc7b"],
  ["trimmed: throttled", "#f0a04b"], ["suspect", "#9b59d0"], ["assumed bad", "#c42b2b"],
  ["closed: passed over, not probed", "#98a1b0"],
];
const LOADS = Array.from({ length: 21 }, (_, i) => `hsl(${190 + 1.8 * i} 68% ${98 - 3.6 * i}%)`);
const FAULT_LANES = 4;
const NAMED_PITCH = 16; // Of lanes with room for a fault's name.
const faultsShown = data.faults.filter(({ at }) => at < data.end);

const micros = (time) => (time === null ? "–" : `${figure(time, 2)} µs`);
const timeAxis = (min = 0, max = data.end) =>
  ({ type: "linear", min, max, ticks: { includeBounds: false, maxRotation: 0, callback: micros } });
const pointsOf = ({ step, values }) => values.map((y, i) => ({ x: (i + 0.5) * step, y }));
const samplesOf = (series) => pointsOf(series).filter(({ y }) => y > 0);

function line(label, points, borderColor, more) {
  return { label, data: points, borderColor, backgroundColor: borderColor, borderWidth: 1.5,
           pointRadius: points.length === 1 ? 3 : 0, ...more };
}

function level(label, y, borderColor) {
  return line(label, [{ x: 0, y }, { x: data.end, y }], borderColor,
              { borderDash: [5, 4], borderWidth: 1 });
}

/** When a fault is active. One that flaps faster than the eye can follow is a single span. */
function spansOf({ at, until, every }) {
  const repeats = every > 0 ? Math.ceil((data.end - at) / every) : 1;
  if (until === null || repeats > 100) return [[at, data.end]];
  return Array.from({ length: repeats }, (_, i) => [at + i * every, until + i * every]);
}

/** A dashed line where each fault begins, and a bar above the plot for as long as it lasts. */
function faultMarks(pitch) {
  const afterDatasetsDraw = ({ ctx, chartArea: area, scales: { x } }) => {
    ctx.save();
    ctx.strokeStyle = ctx.fillStyle = FAULT_COLOR;
    ctx.font = "11px system-ui, sans-serif";
    ctx.textBaseline = "alphabetic";
    ctx.setLineDash([4, 3]);
    faultsShown.forEach((fault, index) => {
      const top = area.top - 5 - pitch * (index % FAULT_LANES);
      for (const span of spansOf(fault)) {
        const [left, right] = span.map((time) => x.getPixelForValue(Math.min(time, data.end)));
        ctx.fillRect(left, top, right - left, 2);
        ctx.stroke(new Path2D(`M ${left} ${area.top - 3} V ${area.bottom}`));
      }
      if (pitch < NAMED_PITCH || index >= FAULT_LANES) return;
      const room = area.right - ctx.measureText(fault.name).width;
      ctx.fillText(fault.name, Math.min(x.getPixelForValue(fault.at) + 3, room), top - 3);
    });
    ctx.restore();
  };
  return { id: "faults", afterDatasetsDraw };
}

function overTime(datasets, scales, pitch = 4) {
  const top = 4 + pitch * Math.min(faultsShown.length, FAULT_LANES);
  return {
    type: "line", data: { datasets }, plugins: [faultMarks(pitch)],
    options: {
      scales: { x: timeAxis(), ...scales }, layout: { padding: { top } },
      interaction: { mode: "nearest", axis: "x", intersect: false },
      plugins: { tooltip: { callbacks: { title: ([point]) => micros(point.parsed.x) } } },
    },
  };
}

/** Returns a function that draws rows of { plane, series, describe } in the colours of `paint`. */
function addHeatMap(section, key, paint) {
  const draw = addPlot(section);
  addKey(section, key);
  const readout = add(section, "p", "Point at a row to name it.", "readout");

  return (rows) => {
    const beforeDatasetsDraw = ({ ctx, scales: { x, y } }) => {
      const pixel = (time) => Math.round(x.getPixelForValue(Math.min(time, data.end)));
      rows.forEach(({ series: { step, values } }, row) => {
        const top = Math.round(y.getPixelForValue(row));
        const height = Math.max(1, Math.round(y.getPixelForValue(row + 1)) - top);
        values.forEach((value, i) => {
          ctx.fillStyle = paint(value);
          ctx.fillRect(pixel(i * step), top, pixel((i + 1) * step) - pixel(i * step), height);
        });
      });
    };
    const config = overTime([], {
      y: {
        type: "linear", min: 0, max: Math.max(rows.length, 1), reverse: true,
        grid: { z: 1, color: "#ffffff" },
        ticks: { callback: (row) => `plane ${rows[row].plane}`, labelOffset: 7 },
        afterBuildTicks: (scale) => {
          const firsts = [...rows.keys()].filter((i) => rows[i].plane !== rows[i - 1]?.plane);
          scale.ticks = firsts.map((value) => ({ value }));
        },
      },
    });
    config.plugins.push({ id: "cells", beforeDatasetsDraw });
    config.options.plugins.legend = { display: false };
    const { canvas, scales } = draw(config);
    canvas.onmousemove = ({ offsetX, offsetY }) => {
      const row = rows[Math.floor(scales.y.getValueForPixel(offsetY))];
      const time = scales.x.getValueForPixel(offsetX);
      const value = row?.series.values[Math.floor(time / row.series.step)];
      if (value !== undefined) readout.textContent = `${micros(time)}: ${row.describe(value)}`;
    };
  };
}

function showOutcome() {
  const switches = [counted(setting.leaves, "leaf", "leaves"), counted(setting.spines, "spine")];
  if (setting.cores > 0) switches.push(counted(setting.cores, "core"));
  const header = addHeading(
    `Simulated: ${setting.nics} NICs (${setting.profile}, ${setting.models}) on ` +
    `${counted(setting.planes, "plane")} of ${switches.join(" and ")}, ` +
    `${setting.routing} routing, seed ${setting.seed}`);
  const tiles = add(header, "div", "", "tiles");
  const tile = (value, text, mood = "") => {
    const box = add(tiles, "div", "", `tile ${mood}`);
    add(box, "strong", value);
    box.append(text);
  };
  const jobsDone = data.jobs.filter(({ status }) => status === "ok").length;
  const counts = [[outcome.finished, outcome.flows, "flow"], [jobsDone, data.jobs.length, "job"]]
    .filter(([, all]) => all > 0).map(([done, all, word]) => `${figure(done)} of ${counted(all, word)}`);
  const finished = `${counts.join(" and ")} finished`;
  if (outcome.succeeded) {
    tile("Verified", finished, "good");
    tile(micros(outcome.completion), outcome.ideal > 0
      ? `${(outcome.completion / outcome.ideal).toFixed(3)} × the ideal` : "until all was done");
  } else {
    tile(outcome.interrupted ? "Interrupted" : "Failed", finished, "bad");
  }
  tile(`${figure(outcome.goodput_gbps)} Gb/s`, "goodput of what finished");
  tile(figure(outcome.resent), `resent, of ${counted(outcome.data, "write packet")}`);
  tile(`${figure(outcome.lost)} / ${figure(outcome.trimmed)}`, "lost / trimmed");
  tile(figure(outcome.dropped_by_nic), "dropped by NICs");
}

function showLimits(main) {
  const section = addSection(main, "limits", "What held the run back", "", true);
  const { slowest } = outcome;
  const facts = slowest === null ? []
    : [["Slowest", slowest.budget], ["Held by", `${slowest.limit}: ${slowest.explanation}`]];
  facts.push(["Resends", outcome.resends], ["NIC drops", outcome.nic_drops]);
  const list = add(section, "ul");
  for (const [name, text] of facts) {
    const item = add(list, "li");
    add(item, "strong", name);
    item.append(` – ${text}`);
  }
}

function showGoodput(main) {
  const section = addSection(main, "goodput", "Goodput by plane",
    "Payload that reached a NIC intact and for the first time. Red marks are faults.");
  const planes = data.goodput.map((series, plane) =>
    line(`plane ${plane}`, pointsOf(series), color(plane),
         { fill: plane === 0 ? "origin" : "-1", borderWidth: 0 }));
  addPlot(section)(overTime(planes, { y: axis("Gb/s", { stacked: true }) }, NAMED_PITCH));
}

function showFinishes(main) {
  const section = addSection(main, "completion", "Completion times",
    "The share of flows finished by each moment, against the ideal for the last of them.");
  const first = Math.min(outcome.ideal, data.finishes[0]?.[0] ?? 0);
  const points = [[0, 0], ...data.finishes].map(([x, y]) => ({ x, y }));
  const ideal = [{ x: outcome.ideal, y: 0 }, { x: outcome.ideal, y: 100 }];
  const config = overTime(
    [line("flows", points, color(0), { stepped: "before", borderWidth: 2 }),
     line("ideal", ideal, color(2), { borderDash: [5, 4] })],
    { x: timeAxis(0.95 * first, 1.02 * Math.max(data.end, outcome.ideal)),
      y: axis("% of the flows", { max: 100 }) });
  config.plugins = [];
  addPlot(section)(config);
}

/** Gb/s, as a mean over some packets' time lest single ones speckle it; null where one was lost. */
function loadOf({ load: { step, values }, losses }) {
  const reach = Math.min(Math.floor(6 * setting.packet_time / step), values.length >> 5);
  const means = values.map((_, i) => {
    if (losses?.values[Math.floor(i * step / losses.step)] > 0) return null;
    const near = values.slice(Math.max(i - reach, 0), i + reach + 1);
    return near.reduce((sum, value) => sum + value) / near.length;
  });
  return { step, values: means };
}

function showLinks(main) {
  const section = addSection(main, "links", "Link load", "");
  const shade = (gbps) =>
    (gbps === null ? FAULT_COLOR : LOADS[Math.min(20, Math.round(20 * gbps / setting.port_gbps))]);
  const key = [0, 25, 50, 75, 100].map((load) => [`${load}%`, LOADS[load / 5]]);
  const draw = addHeatMap(section, [...key, ["a fault took a frame", FAULT_COLOR]], shade);
  const uplinks = data.links.findIndex(({ name }) => name === "leaf → spine");
  addChoice(section, "Links", data.links.map(({ name }) => name), Math.max(uplinks, 0), (index) => {
    const { rows, count } = data.links[index];
    section.querySelector("p").textContent = rows.length === count
      ? `What crossed each of the ${counted(count, "link")} in use, as a share of the port rate.`
      : `The ${rows.length} of ${figure(count)} links that lost, trimmed or carried the most.`;
    draw(rows.map((link) => ({
      plane: link.plane, series: loadOf(link),
      describe: (gbps) => `${link.name}, ${gbps === null ? "losing" : `${figure(gbps)} Gb/s`}; ` +
        `in all ${link.swallowed} lost, ${link.trimmed} trimmed, ${link.dropped} dropped`,
    })));
  });
}

function showQueues(main) {
  const section = addSection(main, "queues", "Queue depth",
    "The deepest data queue among the switch ports of each kind.");
  const tiers = data.links.filter(({ queue }) => queue !== null)
    .map(({ name, queue }, index) => line(name, pointsOf(queue), color(2 * index)));
  const limits = [level("ECN begins", setting.ecn_kb, "#98a1b0"),
                  level("full", setting.queue_kb, "#1c2430")];
  addPlot(section)(overTime([...tiers, ...limits], { y: axis("KB") }));
}

function meanRtt({ rtt_sum: sums, rtt_samples: samples }) {
  return { step: sums.step, values: sums.values.map((sum, i) => sum / (samples.values[i] || 1)) };
}

function showConnections(main) {
  const states = addSection(main, "states", "EV states",
    "A row for each path of one QP, as its writes, probes and SACKs show it.");
  const windows = addSection(main, "window", "Window and round trip",
    "Bytes sent and not yet acknowledged, and the time from a write to its SACK.");
  const drawStates = addHeatMap(states, STATES.slice(1), (state) => STATES[state][1]);
  const drawWindow = addPlot(windows);
  const show = (index) => {
    const qp = data.connections[index];
    for (const select of main.querySelectorAll("#states select, #window select")) {
      select.selectedIndex = index;
    }
    const word = setting.routing === "ecmp" ? "EV" : "uplink";
    drawStates(qp.paths.map(({ plane, uplink, states: series }) => ({
      plane, series, describe: (state) => `plane ${plane}, ${word} ${uplink}, ${STATES[state][0]}`,
    })));
    drawWindow(overTime(
      [line("in flight", samplesOf(qp.in_flight), color(0), { borderWidth: 2 }),
       line("mean RTT", samplesOf(meanRtt(qp)), color(4), { yAxisID: "rtt" }),
       line("longest RTT", samplesOf(qp.rtt_peak), "#f6c9a0", { yAxisID: "rtt" })],
      { y: axis("KB", { grace: "5%" }),
        rtt: axis("µs", { position: "right", grace: "25%", grid: { display: false } }) }));
  };
  const trouble = data.connections.map(({ paths }) =>
    paths.flatMap(({ states: { values } }) => values).reduce((sum, state) => sum + state ** 4, 0));
  const worst = trouble.indexOf(Math.max(...trouble));
  const names = data.connections.map(({ name }) => name);
  for (const section of [states, windows]) addChoice(section, "QP", names, worst, show);
}

function showUnhealthy(main) {
  const { paths, suspect, bad } = data.unhealthy;
  const section = addSection(main, "avoided", "Paths being avoided",
    `Of the ${counted(paths, "path")} of all the QPs, inferred in the same way.`);
  const lines = [[4, suspect], [5, bad]].map(([state, series]) =>
    line(STATES[state][0], pointsOf(series), STATES[state][1]));
  addPlot(section)(overTime(lines, { y: axis("paths", { suggestedMax: 1, grace: "5%" }) }));
}

function showFaults(main) {
  const section = addSection(main, "faults", "Faults and remarks",
    data.faults.length > 0 ? "What the scenario broke." : "The scenario breaks nothing.");
  const rows = data.faults.map((fault) =>
    [fault.name, ...[fault.at, fault.until, fault.last_loss, fault.first_reuse].map(micros)]);
  if (rows.length > 0) addTable(section, ["Fault", "From", "Until", "Last loss", "Reused"], rows);
  const list = add(section, "ul");
  for (const remark of data.remarks) add(list, "li", remark);
}

function showEvidence(main) {
  const caption = setting.routing === "ecmp"
    ? "Under ECMP a NIC does not know which links its packets cross."
    : data.evidence.length === 0 ? "No frame went missing, and no NIC's port lost its signal."
    : "The links that lost their signal, or best explain which source routes lost frames. " +
      "Only the last column is taken from the scenario.";
  const section = addSection(main, "evidence", "Where the NICs' evidence points", caption, true);
  if (data.evidence.length === 0) return;
  addTable(section,
    ["Link", "Looks", "Frames missing", "Sent meanwhile", "Senders", "Since", "Has a fault"],
    data.evidence.map((link) => [
      link.cables.join("\nor "), link.looks, link.missing, link.sent, link.senders, micros(link.since),
      link.faulty ? "yes" : "no",
    ]));
}

showOutcome();
const main = add(document.body, "main");
if (data.jobs.length > 0) showJobs(main);
showLimits(main);
showGoodput(main);
if (data.links.length > 0) showLinks(main);
if (data.connections.length > 0) showConnections(main);
if (outcome.flows > 0) showFinishes(main);
for (const show of [showQueues, showUnhealthy, showFaults, showEvidence]) show(main);
document.body.dataset.drawn = "yes";
