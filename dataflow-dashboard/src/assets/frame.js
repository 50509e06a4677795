// Moves what is in a frame that scrolls, and never the page around it.

/** A press that moves further is a drag, and no click. */
const SLACK = 4;

/**
 * Brings `element` to the middle of as much of its frame as is on the screen.
 * @param {Element | null} element
 */
export function centre(element) {
  const frame = element?.closest(".scroll");
  if (!element || !frame) return;
  const [inner, outer] = [element.getBoundingClientRect(), frame.getBoundingClientRect()];
  const visible = [Math.max(0, outer.top), Math.min(innerHeight, outer.bottom)];
  const [top, bottom] =
    visible[1] - visible[0] > inner.height ? visible : [outer.top, outer.bottom];
  // Of what is larger than the frame, the start matters.
  frame.scrollBy(
    inner.x - outer.x + Math.min(0, inner.width - outer.width) / 2,
    inner.y - top + Math.min(0, inner.height - (bottom - top)) / 2,
  );
}

/**
 * Keeps what is in the middle of `frame` there, while `resize` changes the size of its contents.
 * @type {(frame: Element, resize: () => void) => void}
 */
export function keepMiddle(frame, resize) {
  const x = (frame.scrollLeft + frame.clientWidth / 2) / frame.scrollWidth;
  const y = (frame.scrollTop + frame.clientHeight / 2) / frame.scrollHeight;
  resize();
  frame.scrollTo(
    x * frame.scrollWidth - frame.clientWidth / 2,
    y * frame.scrollHeight - frame.clientHeight / 2,
  );
}

/**
 * Lets a mouse or a pen drag the contents of `frame`, as a finger does anyway.
 * @param {HTMLElement} frame
 */
export function panByDragging(frame) {
  /** @type {{x: number, y: number, left: number, top: number} | null} */
  let press = null;
  frame.addEventListener(
    "pointerdown",
    ({ x, y, button, pointerType, target, offsetX, offsetY }) => {
      const isOnBar =
        target === frame && (offsetX >= frame.clientWidth || offsetY >= frame.clientHeight);
      const drags = button === 0 && pointerType !== "touch" && !isOnBar;
      press = drags ? { x, y, left: frame.scrollLeft, top: frame.scrollTop } : null;
    },
  );
  frame.addEventListener("pointermove", ({ x, y, buttons, pointerId }) => {
    if (buttons === 0) press = null;
    if (!press) return;
    // With the pointer captured, the click at the end goes to the frame, and not to a step.
    if (Math.hypot(x - press.x, y - press.y) > SLACK) frame.setPointerCapture(pointerId);
    if (!frame.hasPointerCapture(pointerId)) return;
    frame.scrollTo(press.left + press.x - x, press.top + press.y - y);
  });
}
