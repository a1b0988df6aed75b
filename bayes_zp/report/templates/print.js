// A closed section would be missing from the printed page.
let closed = [];
addEventListener("beforeprint", () => (closed = [...document.querySelectorAll("details:not([open])")]).forEach((each) => (each.open = true)));
addEventListener("afterprint", () => closed.forEach((each) => (each.open = false)));
