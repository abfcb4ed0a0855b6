const PAGE = 50;
const [search, verdict, model, count, more] = ["search", "verdict", "model", "count", "more"].map(
  (id) => document.getElementById(id),
);
const rows = [...document.querySelectorAll("#examples tbody tr")].map((row) => ({
  row,
  text: row.lastElementChild.textContent.toLowerCase(),
}));
let limit = PAGE;

function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  let matches = 0;
  for (const { row, text } of rows) {
    const match =
      (!verdict.value || row.className === verdict.value) &&
      (!model || !model.value || row.dataset.model === model.value) &&
      words.every((word) => text.includes(word));
    row.hidden = !match || ++matches > limit;
  }
  count.textContent = `${matches.toLocaleString("en")} of ${rows.length.toLocaleString("en")} match`;
  more.hidden = matches <= limit;
}

for (const control of [search, verdict, model]) {
  control?.addEventListener("input", () => {
    limit = PAGE;
    filter();
  });
}
more.addEventListener("click", () => {
  limit += 4 * PAGE;
  filter();
});
filter();
