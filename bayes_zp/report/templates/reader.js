// Shows one document at a time. The corpus's text enters the page only through textContent.
const documents = JSON.parse(document.getElementById("documents").textContent);
const [menu, page, panel] = ["document", "words", "choice"].map((id) => document.getElementById(id));
const unit = page.dataset.unit;
let mentions = [];

function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function show(index) {
  const { words, breaks, mentions: table } = documents[index];
  const spans = words.map((word) => element("span", word));
  const before = words.map((_, i) => (i in breaks ? [element("span", breaks[i], "count")] : [])).concat([[]]);
  const after = words.map(() => []);
  mentions = table.data.map((row) => Object.fromEntries(table.columns.map((name, i) => [name, row[i]])));
  for (const mention of mentions) {
    const zero = mention.form === "zero" || mention.start === mention.end;
    mention.text = zero ? "∅" : words.slice(mention.start, mention.end).join("").trim();
    mention.parts = spans.slice(mention.start, mention.end);
    let mark = zero ? element("span", "∅ ") : null;
    if (mention.p_zero !== null) {
      mention.parts.forEach((part) => part.classList.add("overt"));
      mark = element("button", (zero ? "∅ " : "") + Math.round(100 * mention.p_zero), zero ? "zero" : "");
      mark.style.background = `color-mix(in srgb, #62b0e0 ${100 * mention.p_zero}%, #f2f5f7)`;
      mark.onclick = () => select(mention);
    }
    if (mark) {
      mention.parts.push(mark);
      (zero ? before[mention.start] : after[mention.end - 1]).push(mark);
    }
  }
  page.replaceChildren();
  spans.forEach((span, i) => page.append(...before[i], span, ...after[i]));
  page.append(...before[words.length]);
  page.scrollTop = 0;
  menu.value = index;
  panel.replaceChildren(element("p", "No choice is selected.", "aside"));
}

function select(choice) {
  const earlier = mentions.filter((each) => each.referent === choice.referent && each.position < choice.position);
  page.querySelectorAll(".earlier, .selected").forEach((part) => part.classList.remove("earlier", "selected"));
  earlier.forEach((each) => each.parts.forEach((part) => part.classList.add("earlier")));
  choice.parts.forEach((part) => part.classList.add("selected"));

  const fixed = (value) => (value === null ? "none" : value.toFixed(2));
  const values = element("dl");
  for (const [name, value] of [
    ["Form used", [choice.form, choice.role].filter(Boolean).join(" ")],
    ["Referent", choice.referent],
    ["P(zero)", `${fixed(choice.p_zero)} (${fixed(choice.p_zero_lower)} to ${fixed(choice.p_zero_upper)})`],
    ["Counts listener", fixed(choice.L_counts)],
    ["Listener's score", fixed(choice.score)],
    ["L, as used", fixed(choice.L)],
    ["Cost C", fixed(choice.C)],
  ]) {
    values.append(element("dt", name), element("dd", value));
  }
  const list = element("ul");
  for (const each of earlier.slice(-10).reverse()) {
    const distance = choice.sentence - each.sentence;
    list.append(element("li", `${each.text} · ${each.role ?? each.form}, ${distance} ${unit}${distance === 1 ? "" : "s"} back`));
  }
  const title = earlier.length ? `Earlier mentions (${earlier.length > 10 ? "last 10 of " : ""}${earlier.length})` : "No earlier mention";
  panel.replaceChildren(element("h4", `${choice.text} · ${unit} ${choice.sentence}`), values, element("h4", title), list);
}

documents.forEach(({ name }, index) => menu.add(new Option(name, index)));
menu.onchange = () => show(Number(menu.value));
for (const button of document.querySelectorAll("button[data-id]")) {
  const index = documents.findIndex((each) => each.mentions.data.some((row) => row[0] === button.dataset.id));
  button.hidden = index < 0;
  button.onclick = () => {
    show(index);
    const choice = mentions.find((each) => each.id === button.dataset.id);
    select(choice);
    page.scrollTop = choice.parts[0].offsetTop - page.clientHeight / 2;
    menu.scrollIntoView();
  };
}
show(0);
