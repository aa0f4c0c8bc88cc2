const SVG = "http://www.w3.org/2000/svg";

const PATHS = Object.freeze({
  back: "M15 5l-7 7 7 7",
  check: "M5 12.5l4.5 4.5L19 7.5",
  close: "M6 6l12 12M18 6L6 18",
  copy: "M9 9h11v11H9zM15 5V4H4v11h1",
  eye: "M2.5 12S6 5.5 12 5.5 21.5 12 21.5 12 18 18.5 12 18.5 2.5 12 2.5 12zM12 9.5a2.5 2.5 0 100 5 2.5 2.5 0 000-5z",
  file: "M6 3h8l5 5v13H6zM14 3v5h5M9 13h7M9 17h5",
  hash: "M10 4L8 20M16 4l-2 16M5 9h15M4 15h15",
  lock: "M5.5 11h13v9h-13zM8.5 11V8a3.5 3.5 0 017 0v3",
  menu: "M4 7h16M4 12h16M4 17h16",
  more: "M5 11.3v1.4M12 11.3v1.4M19 11.3v1.4",
  people: "M9 5a3.2 3.2 0 100 6.4A3.2 3.2 0 009 5zM3 19c0-6 12-6 12 0M15.5 5.3a3.2 3.2 0 010 5.8M18 15c1.9.7 3 2 3 4",
  send: "M12 19V5M6 11l6-6 6 6",
  switch: "M8 9l4-4 4 4M8 15l4 4 4-4",
  theme: "M20 14.5A8 8 0 019.5 4 8 8 0 1020 14.5z",
  thread: "M4 5h16v11H10l-4 4v-4H4z",
});

export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  svg.classList.add("icon", `icon-${name}`);
  svg.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", PATHS[name]);
  return svg;
}
