// Keyboard shortcuts. An element with data-key="r" is pressed, or focused if it takes text, when
// that key is typed outside a field; data-key="ctrl+enter" works inside fields too.
document.addEventListener("keydown", (event) => {
  if (event.altKey || event.repeat) return;
  const withCtrl = event.ctrlKey || event.metaKey;
  const typing = event.target.matches("input, textarea, select");
  if (typing && event.key === "Escape") return event.target.blur();
  if (typing && !withCtrl) return;
  const key = (withCtrl ? "ctrl+" : "") + event.key.toLowerCase();
  const element = document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (!element) return;
  event.preventDefault();
  element.closest("details")?.setAttribute("open", "");
  if (element.matches("input, textarea, select")) element.focus();
  else element.click();
});
