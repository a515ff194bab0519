// The whole page is drawn from the state, again and again. Whatever changes the state calls `redraw`.

let draw;
let isDue = false;

export function drawWith(drawing) {
  draw = drawing;
  draw();
}

/** Draws at once, for what takes the focus: keys that are pressed before it is drawn would be lost. */
export function drawNow() {
  draw();
}

export function redraw() {
  if (isDue) return;
  isDue = true;
  // Not an animation frame: a hidden tab gets none, and its title must still say when a person is needed.
  setTimeout(() => {
    isDue = false;
    draw?.();
  }, 20);
}

/** Holds what screen readers are told. */
export const spoken = { text: "" };

export function announce(text) {
  spoken.text = text;
  redraw();
}
