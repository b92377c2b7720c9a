// Each plot's figure is the JSON that follows it.
for (const plot of document.querySelectorAll(".plot")) {
  const { data, layout } = JSON.parse(plot.nextElementSibling.textContent);
  const font = { family: "Arial, sans-serif", size: 12, color: "#1f2328" };
  const config = { displayModeBar: false, showSendToCloud: false, showTips: false };
  Plotly.newPlot(plot, data, { ...layout, font, width: 680 }, config);
  for (const button of plot.parentElement.querySelectorAll("button")) {
    const { format } = button.dataset;
    // At the page's width, this scale gives over 300 dots an inch.
    const options = { format, filename: plot.ariaLabel, scale: format === "png" ? 4 : 1 };
    button.onclick = () => Plotly.downloadImage(plot, { ...options, width: null, height: null });
  }
}

for (const link of document.querySelectorAll("[data-image]")) {
  link.href = link.closest("figure").querySelector("img").src;
}
