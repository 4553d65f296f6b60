// The interval and the graph's size over time. Plotly reads text as markup, so it gets none from users.
import { $, el, say } from "./common.js";

const node = $("chart");
let latest = [];
let zooms = 0;
// The newest estimate at the time of zooming in.
let zoomedAt = null;

// Loaded apart, so that a blocked or slow library holds up nothing else.
const library = Object.assign(el("script"), { src: "static/plotly.min.js" });
library.onload = library.onerror = () => {
  $("no-chart").hidden = !(node.hidden = !window.Plotly);
  drawHistory(latest);
};
document.head.append(library);

function showZoom() {
  $("unzoom").hidden = zoomedAt === null;
  say($("unzoom"), zoomedAt === latest.at(-1).version ? "Show all" : "Show all, with newer estimates");
}

$("unzoom").onclick = () => {
  [zooms, zoomedAt] = [zooms + 1, null];
  drawHistory(latest);
};

function onZoom(change) {
  if ("xaxis.range[0]" in change || "xaxis.range" in change) zoomedAt ??= latest.at(-1).version;
  if (change["xaxis.autorange"]) zoomedAt = null;
  showZoom();
}

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

// Plotly has no time zones, so it is given local time.
function localTime(seconds) {
  const time = new Date(seconds * 1000);
  return new Date(time - time.getTimezoneOffset() * 60_000).toISOString().slice(0, -1);
}

export function drawHistory(history) {
  latest = history;
  if (!history.length || !window.Plotly) return;
  const isNew = !node.data;
  // The last estimate still holds, so it is drawn a little further.
  const last = history.at(-1);
  const points = [...history, { ...last, breach: false, seconds: last.seconds + Math.max(1, (last.seconds - history[0].seconds) / 25) }];
  const trace = (name, rows, y, style) => ({
    name, x: rows.map((p) => localTime(p.seconds)), y: rows.map(y), mode: "lines", showlegend: false, ...style,
  });
  const edge = { line: { shape: "hv", width: 0 } };
  const axis = { gridcolor: colour("line"), zeroline: false, fixedrange: true, automargin: true, ticklabelstandoff: 6, nticks: 6 };
  const lowest = Math.min(...points.filter((p) => p.accuracy !== null).map((p) => p.low), 1);
  Plotly.react(
    node,
    [
      trace("upper bound", points, (p) => p.high, edge),
      trace("lower bound", points, (p) => p.low, { ...edge, fill: "tonexty", fillcolor: colour("band") }),
      trace("accuracy", points, (p) => p.accuracy, { showlegend: true, line: { shape: "hv", width: 2, color: colour("accent") } }),
      trace("margin exceeded", points.filter((p) => p.breach), () => 1.02, {
        mode: "markers", showlegend: true, cliponaxis: false, hovertemplate: "margin exceeded<extra></extra>",
        marker: { symbol: "triangle-down", size: 11, color: colour("warn") },
      }),
      trace("triples", points, (p) => p.triples, { yaxis: "y2", line: { shape: "hv", width: 2, color: colour("muted") } }),
    ],
    {
      uirevision: zooms + 1,
      margin: { l: 8, r: 8, t: 8, b: 8 },
      paper_bgcolor: "transparent",
      plot_bgcolor: "transparent",
      font: { family: getComputedStyle(node).fontFamily, color: colour("muted"), size: 12 },
      hovermode: "x unified",
      hoverlabel: { bgcolor: colour("card"), bordercolor: colour("line") },
      legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom", traceorder: "normal" },
      xaxis: { type: "date", anchor: "y2", showgrid: false, ticklabelstandoff: 8, automargin: true, nticks: node.clientWidth < 500 ? 4 : 8 },
      yaxis: { ...axis, domain: [0.28, 1], tickformat: ".0%", hoverformat: ".1%", range: [lowest < 1 ? Math.max(0, lowest - 0.05) : 0, 1.03] },
      yaxis2: { ...axis, domain: [0, 0.2], title: { text: "triples" }, rangemode: "tozero", nticks: 3, hoverformat: "," },
    },
    { displayModeBar: false, responsive: true },
  );
  if (isNew) node.on("plotly_relayout", onZoom);
  showZoom();
}
