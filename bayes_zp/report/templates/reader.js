// Shows one document at a time. The corpus's text enters the page only through textContent.
const documents = JSON.parse(document.getElementById("documents").textContent);
const [menu, page, panel] = ["document", "words", "choice"].map((id) => document.getElementById(id));
const links = [...document.querySelectorAll("a[data-id]")];
const unit = page.dataset.unit;
let [shown, mentions, cameFrom] = [-1, [], null];

function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function show(index) {
  const { words, breaks, tag, mentions: table } = documents[index];
  let current;
  const sentences = words.map((_, i) => (current = breaks[i] ?? current));
  const spans = words.map((word) => element("span", word));
  const before = words.map((_, i) => (i in breaks ? [element("span", breaks[i], "count")] : [])).concat([[]]);
  const [after, wordless] = [words, before].map((places) => places.map(() => []));
  mentions = table.data.map((row) => Object.fromEntries(table.columns.map((name, i) => [name, row[i]])));
  for (const mention of mentions) {
    const zero = mention.form === "zero" || mention.start === mention.end;
    mention.text = zero ? "∅" : words.slice(mention.start, mention.end).join("").trim();
    mention.parts = spans.slice(mention.start, mention.end);
    let mark = zero ? element("span", "∅ ") : null;
    if (mention.p_zero !== null) {
      mention.parts.forEach((part) => part.classList.add("overt"));
      mark = element("button", (zero ? "∅ " : "") + mention.p_zero, zero ? "zero" : "");
      mark.style.background = `color-mix(in srgb, #62b0e0 ${mention.p_zero}%, #f2f5f7)`;
      mark.onclick = () => {
        history.replaceState(null, "", `#choice=${encodeURIComponent(mention.id)}`);
        select(mention);
      };
    }
    if (mark) {
      mention.parts.push(mark);
      // A zero lies between two words, and goes with whichever of them is in its own sentence.
      const { start, end, sentence } = mention;
      if (!zero) after[end - 1].push(mark);
      else if (sentences[start] === sentence) before[start].push(mark);
      else if (sentences[start - 1] === sentence) after[start - 1].push(mark);
      else wordless[start].push(element("span", sentence, "count"), mark);
    }
  }
  page.replaceChildren();
  spans.forEach((span, i) => {
    const resumed = wordless[i].length && !(i in breaks) ? [element("span", sentences[i], "count")] : [];
    page.append(...wordless[i], ...resumed, ...before[i], span, ...after[i]);
  });
  page.append(...wordless[words.length]);
  Object.assign(page, { lang: tag, scrollTop: 0 });
  menu.value = shown = index;
  fillPanel(cameFrom, element("p", "No choice is selected.", "aside"));
}

function fillPanel(surprise, ...parts) {
  const back = surprise ? [Object.assign(element("a", "Back to the surprising choices"), { href: `#${surprise}` })] : [];
  panel.replaceChildren(...back, ...parts);
}

function select(choice) {
  const earlier = mentions.filter((each) => each.referent === choice.referent && each.position < choice.position);
  page.querySelectorAll(".earlier, .selected").forEach((part) => part.classList.remove("earlier", "selected"));
  earlier.forEach((each) => each.parts.forEach((part) => part.classList.add("earlier")));
  choice.parts.forEach((part) => part.classList.add("selected"));

  const values = element("dl");
  for (const [name, value] of [
    ["Form used", [choice.form, choice.role].filter(Boolean).join(" ")],
    ["Referent", choice.referent],
    ["P(zero)", `${choice.p_zero}% (${choice.p_zero_lower}% to ${choice.p_zero_upper}%)`],
    ["L from the counts alone", choice.L_counts],
    ["Listener's score", choice.score],
    ["L, chance of being understood", choice.L],
    ["C, cost of the overt form", choice.C],
  ]) {
    values.append(element("dt", name), element("dd", value ?? "none"));
  }
  const list = element("ul");
  for (const each of earlier.slice(-10).reverse()) {
    const distance = choice.sentence - each.sentence;
    list.append(element("li", `${each.text} · ${each.role ?? each.form}, ${distance} ${unit}${distance === 1 ? "" : "s"} back`));
  }
  const title = earlier.length ? `Earlier mentions (${earlier.length > 10 ? "last 10 of " : ""}${earlier.length})` : "No earlier mention";
  const surprise = cameFrom ?? links.find((link) => link.dataset.id === choice.id)?.closest("li").id;
  fillPanel(surprise, element("h4", `${choice.text} · ${unit} ${choice.sentence}`), values, element("h4", title), list);
}

const documentOf = (id) => documents.findIndex((each) => each.mentions.data.some((row) => row[0] === id));

// The address names the document or the choice, so links, Back and a reload all lead to the same view.
function follow() {
  const address = new URLSearchParams(location.hash.slice(1));
  const id = address.get("choice");
  const index = id === null ? Number(address.get("document") ?? shown) : documentOf(id);
  const wanted = index in documents ? index : Math.max(shown, 0);
  if (wanted !== shown) show(wanted);
  menu.value = shown;
  const choice = mentions.find((each) => each.id === id && each.p_zero !== null);
  if (choice) {
    select(choice);
    page.scrollTop = choice.parts[0].offsetTop - page.clientHeight / 2;
    menu.scrollIntoView();
  }
}

documents.forEach(({ name }, index) => menu.add(new Option(name, index)));
for (const link of links) {
  link.hidden = documentOf(link.dataset.id) < 0;
  // The address that the reader leaves may name an earlier choice, and Back would lead to that.
  link.onclick = () => history.replaceState(null, "", `#${(cameFrom = link.closest("li").id)}`);
}
menu.onchange = () => {
  history.replaceState(null, "", `#document=${menu.value}`);
  follow();
};
addEventListener("hashchange", follow);
addEventListener("pageshow", follow);
follow();
