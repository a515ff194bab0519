// The menu (group, chapter, section) and the search. Both come from the index, so a new page changes no other page.
(() => {
  const { root, page: here } = document.body.dataset;
  const pages = window.prdIndex;
  const [search, results, drawer, menu] = ["input", ".results", "details", ".menu"].map((part) =>
    document.querySelector(`nav ${part}`),
  );

  // Strings become text nodes, never markup.
  function element(tag, ...children) {
    const node = document.createElement(tag);
    node.append(...children);
    return node;
  }

  function link(path, ...children) {
    return Object.assign(element("a", ...children), { href: root + path });
  }

  function chapter(page) {
    const title = link(page.path, page.title);
    if (page.path !== here) return element("li", title);
    title.setAttribute("aria-current", "page");
    const sections = page.sections.map(({ id, heading }) => element("li", link(`${page.path}#${id}`, heading)));
    return element("li", title, element("ul", ...sections));
  }

  function group(name) {
    const chapters = pages.filter((page) => page.group === name).map(chapter);
    return element("li", element("span", name), element("ul", ...chapters));
  }

  function folded(text) {
    return text.normalize("NFKC").toLowerCase();
  }

  function excerpt(text, word) {
    const start = Math.max(0, folded(text).indexOf(word) - 30);
    return (start ? "…" : "") + text.slice(start, start + 100) + (start + 100 < text.length ? "…" : "");
  }

  function hits(page, words) {
    return page.sections
      .filter(({ heading, text }) => words.every((word) => folded(`${page.title} ${heading} ${text}`).includes(word)))
      .map(({ id, heading, text }) =>
        element("li", link(`${page.path}#${id}`, `${page.title} › ${heading}`, element("small", excerpt(text, words[0])))),
      );
  }

  search.addEventListener("input", () => {
    const words = folded(search.value).split(/\s+/).filter(Boolean);
    results.replaceChildren(...(words.length ? pages.flatMap((page) => hits(page, words)) : []));
    results.hidden = !words.length;
    drawer.hidden = !results.hidden;
  });

  const narrow = matchMedia("(max-width: 50rem)");
  narrow.addEventListener("change", () => (drawer.open = !narrow.matches));
  drawer.open = !narrow.matches;
  menu.replaceChildren(...[...new Set(pages.map((page) => page.group))].map(group));
  search.hidden = false;
})();
