// What browsing.py asks of an open page.
window.checks = (() => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const label = (element) => `<${element.localName}> ${element.textContent.trim().slice(0, 50)}`;
  const lineage = (element) => (element ? [element, ...lineage(element.parentElement)] : []);

  function texts() {
    const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    const found = [];
    while (walker.nextNode()) {
      const node = walker.currentNode;
      if (node.data.trim() && !node.parentElement.closest("script, style")) found.push(node);
    }
    return found;
  }

  function rawFormulas() {
    const raw = /\$[^$]*[\\_^][^$]*\$|\$\$|\$[a-z]\$|\\[a-zA-Z]{2,}|\\[([]/;
    const prose = texts().filter((node) => !node.parentElement.closest("pre, code, .sig"));
    return [
      ...prose.filter((node) => raw.test(node.data)).map((node) => node.data.trim()),
      ...all("merror, .math:not(:has(math))").map(label),
    ];
  }

  // The page may scroll, or its theme may cut off what sticks out. A box that scrolls is fine.
  function tooWide() {
    const width = document.documentElement.clientWidth;
    const scrolls = (element) => /auto|scroll/.test(getComputedStyle(element).overflowX);
    const cut = all("article *").filter(
      (element) =>
        element.getBoundingClientRect().right > width + 1 &&
        !lineage(element.parentElement).some((above) => above.closest("article") && scrolls(above)),
    );
    const scrolling = document.documentElement.scrollWidth > width;
    return [...(scrolling ? ["the page"] : []), ...cut.slice(0, 3).map(label)];
  }

  // Painting the layers on one pixel handles transparency, and every way to write a colour.
  const pixel = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const known = new Map();
  function luminance(layers) {
    const key = layers.join();
    if (!known.has(key)) {
      for (const colour of ["white", ...layers]) {
        pixel.fillStyle = colour;
        pixel.fillRect(0, 0, 1, 1);
      }
      const linear = (v) => (v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4);
      const [r, g, b] = [...pixel.getImageData(0, 0, 1, 1).data].map((v) => linear(v / 255));
      known.set(key, 0.2126 * r + 0.7152 * g + 0.0722 * b);
    }
    return known.get(key);
  }

  // WCAG asks for a contrast of 4.5 to 1.
  function faintText() {
    const elements = new Set(texts().map((node) => node.parentElement));
    const faint = [...elements].filter((element) => {
      if (!element.closest("article") || element.closest(".headerlink, svg")) return false;
      const behind = lineage(element).reverse().map((e) => getComputedStyle(e).backgroundColor);
      const [paper, ink] = [behind, [...behind, getComputedStyle(element).color]].map(luminance);
      return (Math.max(paper, ink) + 0.05) / (Math.min(paper, ink) + 0.05) < 4.5;
    });
    return faint.slice(0, 3).map(label);
  }

  return {
    async settled() {
      await new Promise(requestAnimationFrame);
      await Promise.allSettled([document.fonts.ready, ...all("img").map((img) => img.decode())]);
      for (const animation of document.getAnimations()) animation.cancel();
    },
    faults() {
      for (const fold of all("article details")) fold.open = true;
      return {
        "broken image": all("img").filter((img) => !img.naturalWidth).map((img) => img.src),
        "missing alt text": all("article img").filter((img) => !/ /.test(img.alt)).map((img) => img.src),
        "unrendered formula": rawFormulas(),
        "sideways scrolling": tooWide(),
      };
    },
    faintText,
    linksAndAnchors: () => [all("a[href]").map((a) => a.href), all("[id]").map((e) => e.id)],
  };
})();
