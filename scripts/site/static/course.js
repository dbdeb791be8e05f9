// Mark each box that is wider inside than out, and let the keyboard scroll it.
function markScrollingBoxes() {
  // The mark changes a box's measures, so measure without it.
  for (const box of document.querySelectorAll(".scrolls")) box.classList.remove("scrolls");
  const wide = [...document.querySelectorAll("article :is(div, pre, td)")].filter(
    box => box.scrollWidth > box.clientWidth + 2 && getComputedStyle(box).overflowX === "auto"
  );
  for (const box of wide) {
    box.classList.add("scrolls");
    box.tabIndex = 0;
  }
}

// The article changes size when it is typeset, a solution is opened or the phone is turned.
addEventListener("DOMContentLoaded", () => {
  const observer = new ResizeObserver(() => requestAnimationFrame(markScrollingBoxes));
  observer.observe(document.querySelector("article"));
});
