// Zoom and search for the SVG flame graph, which is complete without them. It is a script of its
// own, not a part of the page's.

const PICTURE_PADDING = 4;
const PICTURE_CHARACTER_WIDTH = 7.25;
/** Places are written to three decimals. */
const PICTURE_ROUNDING = 0.01;

const pictureBoxes = [...document.querySelectorAll("g[data-name]")].map((group) => {
  const [, rectangle, label] = group.children;
  const [left, top, width] = ["x", "y", "width"].map((key) => Number(rectangle.getAttribute(key)));
  return { group, rectangle, label, left, top, width, name: group.getAttribute("data-name") ?? "" };
});
const pictureWidth = pictureBoxes[0].width;
const searchLink = /** @type {Element} */ (document.getElementById("search"));

/** @param {{left: number, top: number, width: number}} zoomed */
function zoomPicture(zoomed) {
  const scale = pictureWidth / zoomed.width;
  for (const { group, rectangle, label, name, ...box } of pictureBoxes) {
    const start = Math.max(box.left, zoomed.left);
    const overlap = Math.min(box.left + box.width, zoomed.left + zoomed.width) - start;
    const left = (start - zoomed.left) * scale;
    const room = Math.floor((overlap * scale - 2 * PICTURE_PADDING) / PICTURE_CHARACTER_WIDTH);
    group.setAttribute("display", overlap > PICTURE_ROUNDING ? "inline" : "none");
    group.setAttribute("opacity", box.top < zoomed.top ? "0.5" : "1");
    rectangle.setAttribute("x", String(left));
    rectangle.setAttribute("width", String(Math.max(0, overlap * scale)));
    label.setAttribute("x", String(left + PICTURE_PADDING));
    label.textContent = room < 5 ? "" : name.length > room ? `${name.slice(0, room - 3)}...` : name;
  }
}

/** @param {string} text */
function searchPicture(text) {
  let covered = 0;
  let end = 0;
  for (const { group, name, left, width } of [...pictureBoxes].sort((a, b) => a.left - b.left)) {
    const isMatch = text !== "" && name.toLowerCase().includes(text.toLowerCase());
    if (!group.classList.toggle("match", isMatch)) continue;
    covered += Math.max(0, left + width - Math.max(left, end));
    end = Math.max(end, left + width);
  }
  const share = ((100 * covered) / pictureWidth).toFixed(1);
  searchLink.textContent = text ? `${text}: ${share}%` : "Search";
}

for (const box of pictureBoxes) box.group.addEventListener("click", () => zoomPicture(box));
searchLink.addEventListener("click", () => searchPicture(prompt("Search functions") ?? ""));
searchPicture("");
